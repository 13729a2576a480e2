import type { Survey, SurveyedHolder } from '../backends/redis/protocol.js';
import { KeyClashError } from '../errors.js';
import { type Claim, EXCLUSIVE, SPINNING } from './claim.js';
import type { Engine } from './engine.js';

// The operations that are about a lock, or about another's request, rather than one of the client's own.

export type { SurveyedHolder };

/** Lists every holder, or the first `most`, of whoever they are. */
export function survey(engine: Engine, claim: Claim, most?: number): Promise<Survey> {
  return read(engine, claim, claim.mode.with({ owner: undefined }), most);
}

/** The hold of the claim's named owner, if it has one. */
async function findOwnHolder(engine: Engine, claim: Claim): Promise<SurveyedHolder | undefined> {
  return (await read(engine, claim, claim.mode)).holders[0];
}

/** Names the grant that it means, so that a copy which runs late cannot end a newer one. */
export async function evict(engine: Engine, claim: Claim, { id }: SurveyedHolder): Promise<void> {
  if (id !== '') await engine.ask(claim, (claim.mode.polled ? SPINNING : EXCLUSIVE).ask({ verb: 'evict' }), id);
  else if (!claim.mode.traits.owner || !(await evictOwner(engine, claim))) {
    throw new KeyClashError(claim.name, 'its value was not set by Baton, and may be data. Delete the key yourself.');
  }
}

/** Ends the hold of the claim's named owner. False if it has none. */
export async function evictOwner(engine: Engine, claim: Claim): Promise<boolean> {
  const holder = await findOwnHolder(engine, claim);
  if (!holder) return false;
  await engine.ask(claim, claim.mode.ask({ verb: 'evict' }), holder.id);
  return true;
}

/** Lengthens a named owner's hold from where it was not taken. False if it has none. */
export async function prolongOwner(engine: Engine, claim: Claim, lease: number): Promise<boolean> {
  const holder = await findOwnHolder(engine, claim);
  const ask = claim.mode.ask({ verb: 'renew', announce: true }, lease);
  return holder !== undefined && (await engine.ask(claim, ask, holder.id)).outcome === 'ok';
}

/** Changes a latch's count. False if there was nothing to do. */
export async function count(engine: Engine, claim: Claim, change: { set?: number; clear?: true }): Promise<boolean> {
  return (await engine.ask(claim, claim.mode.ask({ verb: 'count', ...change }))).outcome === 'ok';
}

export async function signal(engine: Engine, claim: Claim, condition: string, all: boolean): Promise<void> {
  await engine.ask(claim, claim.mode.ask({ verb: 'signal', condition, all }));
}

async function read(engine: Engine, claim: Claim, mode: Claim['mode'], most?: number): Promise<Survey> {
  return JSON.parse((await engine.ask(claim, mode.survey(most))).detail);
}
