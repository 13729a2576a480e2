// Takes permits of a semaphore of three, on a one-second watchdog, and keeps them until it is killed.
import { createClient } from 'redis-baton';

const [url, name, count] = process.argv.slice(2);
const semaphore = createClient(url, { watchdogTimeout: 1000 }).getSemaphore(name, 3);
setInterval(() => {}, 1000);

const acquired = semaphore.acquire(Number(count));
await semaphore.availablePermits();
console.log('asked');
await acquired;
console.log('holding');
