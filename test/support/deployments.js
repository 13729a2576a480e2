import { startServer } from './server.js';

/**
 * A deployment is a way to run Redis. Its `start()` resolves to:
 * - `target`, `options`: the arguments for `createClient`;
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
