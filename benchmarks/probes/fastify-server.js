// A Fastify server whose process uses Baton in one way. It answers each message with the CPU time it has used.
import { once } from 'node:events';
import Fastify from 'fastify';
import { HOST } from '../../test/support/server.js';
import { gate } from '../../test/support/waiting.js';
import { waysToHold } from './holding.js';

const [url, use, way] = process.argv.slice(2);
const LINES = 10;

const connect = async () => (await import('../load-baton.js')).createClient(url);

/** Stands for a handler that goes through a few layers of async functions, and waits for I/O once. */
async function findOrder(id) {
  await new Promise(setImmediate);
  let total = 0;
  for (let line = 0; line < LINES; line++) total += await priceOf(line);
  return { id, total };
}

async function priceOf(line) {
  return line;
}

/** Each prepares the process, and resolves to what a request runs. */
const uses = {
  none: async () => findOrder,
  async idle() {
    await (await connect()).getLock('idle').withLock(() => {});
    return findOrder;
  },
  async elsewhere() {
    const taken = gate();
    waysToHold[way]((await connect()).getLock(`held by ${way}`), () => {
      taken.open();
      return once(process, 'disconnect');
    });
    await taken.opened;
    return findOrder;
  },
  async request() {
    const client = await connect();
    return (id) => waysToHold[way](client.getLock(`${way}:${id}`), () => findOrder(id));
  },
};

process.on('disconnect', () => process.exit());
const handle = await uses[use]();
const app = Fastify().get('/orders/:id', (request) => handle(request.params.id));
await app.listen({ host: HOST, port: 0 });
process.on('message', () => process.send(process.cpuUsage()));
process.send({ port: app.server.address().port });
