// Counts a latch down and waits for it, with nothing else to keep the process alive.
import { createClient } from 'redis-baton';

const [url, name] = process.argv.slice(2);
const client = createClient(url, { watchdogTimeout: 2000 });
const latch = client.getCountDownLatch(name);

await latch.countDown();
const opened = latch.await();
await latch.getCount();
console.log('waiting');
console.log(await opened);
await client.close();
