// What Baton costs a web server. Promise hooks act on a whole process, so each case has its own, and they take turns.
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOST } from '../../test/support/server.js';
import { forkNode } from '../child.js';
import { now } from '../clock.js';
import { sum } from '../statistics.js';
import { HOOKS_OFF_AFTER } from './holding.js';

const CONNECTIONS = 64;
const WARM_UP_ROUNDS = 3;
/** The arguments of fastify-server.js. The others are compared with the first. */
const CASES = {
  'no client': ['none'],
  'an idle client': ['idle'],
  'held elsewhere by lock()': ['elsewhere', 'lock()'],
  'held elsewhere by withLock': ['elsewhere', 'withLock'],
  'lock() in each request': ['request', 'lock()'],
  'withLock in each request': ['request', 'withLock'],
};

export async function measure(url, { seconds, rounds }) {
  const servers = await Promise.all(
    Object.entries(CASES).map(async ([name, args]) => {
      const child = forkNode('probes/fastify-server.js', [url, ...args]);
      return { name, child, port: (await child.nextMessage()).port, slices: [] };
    }),
  );
  await sleep(HOOKS_OFF_AFTER);
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const server of round % 2 ? servers.toReversed() : servers) {
      const slice = await runSlice(server, seconds);
      if (round >= 0) server.slices.push(slice);
    }
  }
  await Promise.all(servers.map(({ child }) => child.stop()));

  const [bare, ...others] = servers;
  const reading = (what, unit, figure) => (server) => ({
    what: `${what}, ${server.name}`,
    unit,
    values: server.slices.map(figure),
  });
  return [
    ...servers.map(reading('requests', '/s', ({ rate }) => rate)),
    ...others.map(reading('share of bare throughput', ' %', ({ rate }, at) => (100 * rate) / bare.slices[at].rate)),
    // This one holds even where the load generator or Redis is what limits the throughput.
    ...servers.map(reading('server CPU per request', ' µs', ({ cpu }) => cpu)),
  ];
}

async function runSlice({ child, port }, seconds) {
  const [before, from] = [await child.ask('cpu'), now()];
  const callers = Array.from({ length: CONNECTIONS }, (_, id) => callUntil(port, id, from + seconds * 1000));
  const requests = sum(await Promise.all(callers));
  const [elapsed, after] = [now() - from, await child.ask('cpu')];
  return {
    rate: (requests * 1000) / elapsed,
    cpu: (after.user + after.system - before.user - before.system) / requests,
  };
}

/** Asks for one order again and again, and counts the answers. `node:http` would be slower than the server. */
function callUntil(port, id, deadline) {
  const request = `GET /orders/${id} HTTP/1.1\r\nHost: ${HOST}\r\n\r\n`;
  const socket = connect({ host: HOST, port, noDelay: true }).setEncoding('latin1');
  let [answers, received] = [0, ''];
  socket.write(request);
  return new Promise((resolve, reject) => {
    socket.on('error', reject).on('end', () => reject(new Error('the server closed a connection')));
    socket.on('data', (text) => {
      received += text;
      // Each body is one flat JSON object.
      if (!received.endsWith('}')) return;
      if (!received.startsWith('HTTP/1.1 200')) return reject(new Error(`a request failed: ${received}`));
      received = '';
      answers++;
      if (now() < deadline) return socket.write(request);
      socket.destroy();
      resolve(answers);
    });
  });
}
