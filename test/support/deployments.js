import { startServer } from './server.js';
import { startCluster, startReplicated, startSentinel } from './topologies/index.js';

/**
 * A deployment is a way to run Redis. Its `start()` resolves to:
 * - `target`, `options`: the arguments for `createClient`, or for a `createClient` of its own;
 * - `keysOf(name)`: the keys whose names contain that lock name;
 * - `stop()`.
 */
export const standalone = {
  title: 'one server',
  async start() {
    const server = await startServer();
    return {
      server,
      target: server.url,
      options: {},
      keysOf: (name) => server.admin.keys(`*${name}*`),
      stop: () => server.stop(),
    };
  },
};

// The suites on these expect no failover, so a busy machine must not cause one.
const PATIENCE = 30_000;

export const replicated = {
  title: 'a primary with a replica',
  async start() {
    const group = await startReplicated();
    return { ...group, options: {}, keysOf: (name) => group.primary.admin.keys(`*${name}*`) };
  },
};

export const sentinel = {
  title: 'Sentinel',
  async start() {
    const group = await startSentinel({ downAfter: PATIENCE });
    return { ...group, options: {}, keysOf: async (name) => (await group.primary()).admin.keys(`*${name}*`) };
  },
};

export const cluster = {
  title: 'a Cluster',
  async start() {
    const group = await startCluster({ nodeTimeout: PATIENCE });
    return { ...group, options: {}, keysOf: (name) => group.keys(`*${name}*`) };
  },
};
