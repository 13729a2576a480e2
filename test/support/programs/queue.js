// Queues twenty waiters on a fair lock. A grant to any of them would outlast the test.
import { createClient } from 'redis-baton';
import { inParallel } from '../waiting.js';

const [url, name] = process.argv.slice(2);
const lock = createClient(url, { watchdogTimeout: 600_000 }).getFairLock(name);

// A first wait has the client subscribe, as it would have in a running service.
await lock.tryLock(200);
const waiters = inParallel(20, () => lock.lock());
await lock.isLocked();
console.log('queued');
await waiters;
