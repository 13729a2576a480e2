import { HOST } from '../server.js';
import { inParallel } from '../waiting.js';
import { assemble, dataArgs, eventually, inSync } from './members.js';

/** A primary with `replicas` replicas in sync, and nothing that would fail it over. */
export function startReplicated({ replicas: count = 1, args = [] } = {}) {
  return assemble(async (start) => {
    const primary = await start({ args: dataArgs(...args) });
    const replicas = await inParallel(count, () => start({ args: dataArgs(...args, ...following(primary)) }));
    const settled = () => eventually(() => inSync(primary, replicas));
    await settled();
    return { primary, replicas, servers: [primary, ...replicas], target: primary.url, settled };
  });
}

export const following = (primary) => ['--replicaof', HOST, primary.port];
