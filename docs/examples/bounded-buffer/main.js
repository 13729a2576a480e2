// Producers and consumers share a buffer of three items, and none of them polls. The buffer is in buffer.js.
// Run it with `REDIS_URL=redis://host:port node main.js`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { createBuffer } from './buffer.js';

const CAPACITY = 3;
const ITEMS_EACH = 25;

const url = process.env.REDIS_URL || 'redis://127.0.0.1:6379';
const prefix = `baton-example:${randomUUID()}:`;
const key = `${prefix}buffer`;
const redis = new Redis(url);

// Each client stands for a process.
const clients = Array.from({ length: 4 }, () => createClient(url, { prefix }));
const buffers = clients.map((baton) => createBuffer({ baton, redis, key, capacity: CAPACITY }));
const made = [];
const taken = [];
let fullest = 0;

async function produce(buffer, producer) {
  for (let number = 1; number <= ITEMS_EACH; number++) {
    const item = `${producer}-${number}`;
    const length = await buffer.put(item);
    made.push(item);
    fullest = Math.max(fullest, length);
  }
}

async function consume(buffer) {
  for (let count = 0; count < ITEMS_EACH; count++) {
    taken.push(await buffer.take());
    await sleep(10); // Slower than the producers, so that the buffer fills.
  }
}

try {
  await Promise.all([consume(buffers[0]), consume(buffers[1]), produce(buffers[2], 'a'), produce(buffers[3], 'b')]);

  console.log(`${made.length} items put, ${taken.length} taken, at most ${fullest} in the buffer`);
  assert.ok(fullest <= CAPACITY, 'The buffer overflowed');
  assert.deepEqual(taken.toSorted(), made.toSorted(), 'An item was lost or taken twice');
  console.log('All checks passed.');
} finally {
  await Promise.all(clients.map((client) => client.close()));
  await redis.del(key).finally(() => redis.disconnect());
}
