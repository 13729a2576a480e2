// Probes measure Baton alone against a fixed limit, each in a fresh process on a fresh server. A probe's module
// exports `measure(url, { seconds, rounds })`, which resolves to readings: `{ what, unit, values, under }`.
import { startServer } from '../../test/support/server.js';
import { forkNode } from '../child.js';

/** `takes` is roughly how many seconds a probe needs in a default run. */
export const probes = [
  { name: 'idle-waiters', shape: '1,000 idle waiters in one client', takes: 12 },
  { name: 'held-locks', shape: '100,000 held locks in one client', takes: 24 },
  { name: 'crowds', shape: '10,000 against 10 waiters or readers', takes: 26 },
  { name: 'flow-tracking', shape: 'an await, with and without a lock held', takes: 28 },
  { name: 'fastify', shape: 'a Fastify server, 64 connections', takes: 38 },
  { name: 'ways-in', shape: 'time per lock and release, and to start', takes: 16 },
  { name: 'growth', shape: 'time per item at two sizes', takes: 12 },
];

export async function runProbe({ name, shape }, { seconds, rounds }) {
  const server = await startServer();
  const child = forkNode('probes/main.js', [name, server.url, seconds, rounds], ['--expose-gc']);
  try {
    const { readings } = await child.nextMessage(seconds * rounds * 20_000);
    return { probe: name, shape, readings };
  } catch (error) {
    return { probe: name, shape, readings: [], failure: error.message };
  } finally {
    await child.stop();
    await server.stop();
  }
}
