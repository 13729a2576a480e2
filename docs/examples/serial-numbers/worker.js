// One instance of the service. It runs the jobs that main.js asks for and replies with what it saw.
import { randomInt } from 'node:crypto';
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { keysUnder } from './keys.js';
import { createService } from './service.js';

const { REDIS_URL, KEY_PREFIX } = process.env;
const keys = keysUnder(KEY_PREFIX);
const redis = new Redis(REDIS_URL);
const baton = createClient(REDIS_URL, { prefix: KEY_PREFIX });
const service = createService({ baton, redis, keys });
const turns = [];

/** Runs `tasks` loops side by side for `duration` ms, and collects what each step returned. */
async function repeat({ tasks, duration }, step) {
  const end = performance.now() + duration;
  const results = [];
  const loop = async () => {
    while (performance.now() < end) results.push(await step());
  };
  await Promise.all(Array.from({ length: tasks }, loop));
  return results;
}

async function randomTransfer() {
  const accounts = keys.accounts.length;
  const from = randomInt(accounts);
  const to = (from + randomInt(1, accounts)) % accounts;
  const amount = randomInt(1, 100);
  return { from, to, amount, paid: await service.transfer(from, to, amount) };
}

const jobs = {
  connect: () => redis.ping(),
  issueUnlocked: (load) => repeat(load, service.nextSerialUnlocked),
  issue: (load) => repeat(load, service.nextSerial),
  async joinQueue(ticket) {
    const { served } = await service.joinQueue(ticket);
    turns.push(served);
  },
  finishQueue: () => Promise.all(turns),
  readPrices: (load) => repeat(load, service.readPrices),
  raisePrices: (load) => repeat(load, service.raisePrice),
  transfer: (load) => repeat(load, randomTransfer),
};

process.on('message', async ({ id, job, input }) => {
  const reply = await jobs[job](input).then(
    (result) => ({ id, result }),
    (error) => ({ id, error: error.stack }),
  );
  if (process.connected) process.send(reply);
});

// Ctrl-C reaches every process. Dying here would leave locks to their leases, so wait for main.js to disconnect.
process.on('SIGINT', () => {});

process.on('disconnect', async () => {
  await baton.close();
  redis.disconnect();
});
