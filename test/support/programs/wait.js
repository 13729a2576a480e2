// Waits for a lock with nothing else to keep the process alive.
import { createClient } from 'redis-baton';

const [url, name] = process.argv.slice(2);
const client = createClient(url);
const lock = client.getFairLock(name);

const served = lock.withLock(() => console.log('served'));
await lock.isLocked();
console.log('queued');
await served;
await client.close();
