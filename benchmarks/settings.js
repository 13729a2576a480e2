// Where Redis runs. `start()` resolves to `{ target, primaries, stop() }`.
import { HOST, startServer } from '../test/support/server.js';
import { startCluster, startReplicated } from '../test/support/topologies/index.js';
import { forkNode } from './child.js';

export const settings = [
  {
    name: 'loopback',
    async start() {
      const server = await startServer();
      return { target: { url: server.url }, primaries: [server], stop: server.stop };
    },
  },
  {
    name: 'proxy',
    async start() {
      const server = await startServer();
      const proxy = forkNode('delay-proxy.js', [server.port]);
      const { port } = await proxy.nextMessage();
      const stop = () => Promise.all([proxy.stop(), server.stop()]);
      return { target: { url: `redis://${HOST}:${port}` }, primaries: [server], stop };
    },
  },
  {
    name: 'replica',
    async start() {
      const { target, primary, stop } = await startReplicated();
      return { target: { url: target }, primaries: [primary], stop };
    },
  },
  {
    name: 'cluster',
    async start() {
      // A saturated machine must not pass for a dead node.
      const { target, servers, stop } = await startCluster({ replicas: 0, nodeTimeout: 30_000 });
      return { target: { url: target, isCluster: true }, primaries: servers, stop };
    },
  },
];
