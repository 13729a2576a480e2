// Takes a fenced lock many times, and appends each token to a list while it holds.
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { inParallel } from '../waiting.js';

const [url, name] = process.argv.slice(2);
const redis = new Redis(url);
const client = createClient(url);
const lock = client.getFencedLock(name);

console.log('ready');
await redis.blpop(`start:${name}`, 0);
await inParallel(5, async () => {
  for (let round = 0; round < 20; round++) await lock.withLock(({ token }) => redis.rpush(`tokens:${name}`, token));
});
await client.close();
await redis.quit();
