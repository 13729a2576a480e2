// Waits on a lock's condition, with nothing else to keep the process alive.
import { createClient } from 'redis-baton';

const [url, name] = process.argv.slice(2);
const client = createClient(url);
const lock = client.getLock(name);

await lock.withLock(async () => {
  console.log('holding');
  console.log(await lock.newCondition().await());
});
await client.close();
