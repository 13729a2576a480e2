// Takes a fenced lock for a named owner, prints the token, and ends without unlocking.
import { createClient } from 'redis-baton';

const [url, name, owner, lease] = process.argv.slice(2);
const client = createClient(url, { watchdogTimeout: 1000 });

const hold = await client.getFencedLock(name, { owner }).lock(Number(lease));
hold.signal.addEventListener('abort', () => {});
console.log(hold.token);
await client.close({ grace: 600_000 });
