import { startServer } from '../support/server.js';
import { startCluster, startSentinel } from '../support/topologies/index.js';
import { FAILOVERS, FLUSH_SCRIPTS, MOVE_SLOT } from './server-faults.js';

/**
 * `start()` resolves to a running topology with:
 * - `servers`, and `primaryOf(key)` among them;
 * - `targetVia(addressOf)`: a target that reaches each server at `addressOf(server)`;
 * - `keys(pattern)`, `stop()`, and whatever its `faults` need.
 */
export const topologies = {
  standalone: {
    faults: [FLUSH_SCRIPTS],
    async start() {
      const server = await startServer();
      return {
        servers: [server],
        primaryOf: async () => server,
        targetVia: (addressOf) => addressOf(server),
        keys: (pattern) => server.admin.keys(pattern),
        stop: () => server.stop(),
      };
    },
  },
  sentinel: {
    faults: [FLUSH_SCRIPTS, ...FAILOVERS],
    async start() {
      const group = await startSentinel({ replicas: 1, downAfter: 1000 });
      return {
        ...group,
        primaryOf: () => group.primary(),
        targetVia: (addressOf) => ({ ...group.target, natMap: natMap(group.servers, addressOf) }),
        keys: async (pattern) => (await group.primary()).admin.keys(pattern),
      };
    },
  },
  cluster: {
    faults: [FLUSH_SCRIPTS, ...FAILOVERS, MOVE_SLOT, MOVE_SLOT, MOVE_SLOT],
    async start() {
      const cluster = await startCluster({ replicas: 1, nodeTimeout: 1000 });
      const { servers } = cluster;
      return {
        ...cluster,
        targetVia: (addressOf) => ({ ...addressOf(servers[0]), natMap: natMap(servers, addressOf) }),
      };
    },
  },
};

function natMap(servers, addressOf) {
  return Object.fromEntries(servers.map((server) => [new URL(server.url).host, addressOf(server)]));
}
