// For each lock type, once every process is ready, adds 100 to a counter by reading and writing it under that lock.
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { lockTypes } from '../lock-types.js';
import { inParallel } from '../waiting.js';

const [url, prefix] = process.argv.slice(2);
const redis = new Redis(url);
const client = createClient(url);

for (const type of lockTypes.filter(({ exclusive }) => exclusive)) {
  const name = `${prefix}/${type.title}`;
  const lock = type.open(client, name);
  console.log('ready');
  await redis.blpop(`start:${name}`, 0);
  await inParallel(5, async () => {
    for (let round = 0; round < 20; round++) {
      await lock.lock();
      await redis.set(`counter:${name}`, Number(await redis.get(`counter:${name}`)) + 1);
      await lock.unlock();
    }
  });
}
await client.close();
await redis.quit();
