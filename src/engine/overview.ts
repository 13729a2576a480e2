import { EXCLUSIVE, OF_SERVER } from '../backends/redis/asks.js';
import type { InspectedRequest, Inspection } from '../backends/redis/protocol.js';
import type { Shard } from '../backends/redis/store.js';
import type { Engine } from './engine.js';

// Questions that change nothing, for operators.

export type { InspectedRequest, Inspection };

export interface ShardReport {
  readonly address: string;
  /** The reply to INFO; empty if that is not allowed. */
  readonly info: string;
  readonly confirmations: number;
}

const INSPECT = EXCLUSIVE.ask({ verb: 'inspect' });

export async function inspectLock(engine: Engine, name: string): Promise<Inspection> {
  return JSON.parse((await engine.ask({ name, key: engine.store.layout.keyOf(name) }, INSPECT)).detail);
}

/** Pages of the names that match `pattern`, from every shard. A name may come twice. */
export async function* scanNames(engine: Engine, pattern: string): AsyncGenerator<string[]> {
  const { layout } = engine.store;
  for (const { key } of await findShards(engine, pattern)) {
    let cursor = '0';
    do {
      const ask = OF_SERVER.ask({ verb: 'scan', cursor, pattern: layout.patternOf(pattern) });
      const [next, ...keys]: [string, ...string[]] = JSON.parse((await engine.ask({ name: pattern, key }, ask)).detail);
      cursor = next;
      yield keys.map((found) => layout.nameOf(found));
    } while (cursor !== '0');
  }
}

export async function reportShards(engine: Engine): Promise<ShardReport[]> {
  const reports = (await findShards(engine, '*')).map(async ({ key, connection }) => {
    const { detail } = await engine.ask({ name: '*', key }, OF_SERVER.ask({ verb: 'info' }));
    return { info: JSON.parse(detail), address: connection.socket.peer, confirmations: connection.replicas.required };
  });
  return await Promise.all(reports);
}

/** Only a first answer shows whether the target is a Cluster. */
async function findShards(engine: Engine, name: string): Promise<Shard[]> {
  await engine.ask({ name, key: `${engine.store.layout.prefix}{0}` }, OF_SERVER.ask({ verb: 'ping' }));
  return engine.store.shards();
}
