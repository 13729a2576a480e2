// Once every process is ready, competes for a semaphore of three, and prints the most permits that it saw in use.
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { inParallel } from '../waiting.js';

const [url, name] = process.argv.slice(2);
const redis = new Redis(url);
const client = createClient(url);
const semaphore = client.getSemaphore(name, 3);
let most = 0;

console.log('ready');
await redis.blpop(`start:${name}`, 0);
await inParallel(4, async (task) => {
  for (let round = 0; round < 20; round++) {
    const count = 1 + ((task + round) % 3);
    await semaphore.withPermits(count, async () => {
      const used = await redis.incrby(`used:${name}`, count);
      most = Math.max(most, used);
      await redis.decrby(`used:${name}`, count);
    });
  }
});
console.log(most);
await client.close();
await redis.quit();
