// A serial-number service run by several processes at once, without locks and with them.
// Run it with `REDIS_URL=redis://host:port node main.js`. The code that takes the locks is in service.js.
import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { keysUnder } from './keys.js';
import { fairQueue, readersBesideWriter, serialsWithLock, serialsWithoutLock, transfers } from './scenes.js';
import { startWorker } from './start-worker.js';

const PROCESSES = 4;
const LOAD = { tasks: 16, duration: 1000 };
const SCENES = [serialsWithoutLock, serialsWithLock, fairQueue, readersBesideWriter, transfers];

const url = process.env.REDIS_URL || 'redis://127.0.0.1:6379';
// The server may hold real data, so every key and channel of this run starts with a prefix of its own.
const prefix = `baton-example:${randomUUID()}:`;
const keys = keysUnder(prefix);

async function connect() {
  const redis = new Redis(url, { lazyConnect: true, retryStrategy: null });
  let cause;
  redis.on('error', (error) => {
    cause = error;
  });
  await redis.connect().catch((error) => {
    throw new Error(`Cannot use Redis (${(cause ?? error).message}). Set REDIS_URL to a running server.`);
  });
  return redis;
}

async function play(stage) {
  await Promise.all(stage.workers.map((worker) => worker.run('connect')));
  console.log(`${PROCESSES} processes of ${LOAD.tasks} tasks each share one Redis.\n`);
  for (const scene of SCENES) {
    await scene(stage);
    console.log();
  }
}

function rejectOnInterrupt() {
  return new Promise((_, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => reject(new Error(`Stopped by ${signal}`)));
  });
}

async function main() {
  const redis = await connect();
  const baton = createClient(url, { prefix });
  const workers = Array.from({ length: PROCESSES }, () => startWorker({ REDIS_URL: url, KEY_PREFIX: prefix }));
  try {
    await Promise.race([play({ workers, load: LOAD, baton, redis, keys }), rejectOnInterrupt()]);
  } finally {
    await Promise.all([baton.close(), ...workers.map((worker) => worker.stop())]);
    // Released locks leave no keys, so only the example's own data remains.
    await redis.del(Object.values(keys).flat()).finally(() => redis.disconnect());
  }
}

try {
  await main();
  console.log('All checks passed.');
} catch (error) {
  console.error(`FAILED: ${error.message}`);
  process.exitCode = 1;
}
