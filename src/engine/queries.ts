import { EVICT, type SurveyedHolder, survey } from '../redis/protocol.js';
import type { Claim } from './claim.js';
import type { Engine } from './engine.js';

export type { SurveyedHolder };

/** The lock's present holders, or the first `most` of them. */
export async function findHolders(engine: Engine, claim: Claim, most?: number): Promise<SurveyedHolder[]> {
  return JSON.parse((await engine.ask(claim, survey(most))).detail);
}

/** Names the grants that it means, so that a copy which runs late cannot end a newer one. */
export async function evict(engine: Engine, claim: Claim, holders: readonly SurveyedHolder[]): Promise<void> {
  await Promise.all(holders.map(({ id }) => engine.ask(claim, EVICT, id)));
}
