// Holds a lock on a one-second watchdog until it is lost.
import { createClient } from 'redis-baton';
import { lockTypes } from '../lock-types.js';
import { abortOf } from '../waiting.js';

const [url, name, typeTitle] = process.argv.slice(2);
const client = createClient(url, { watchdogTimeout: 1000 });
const lock = lockTypes.find((type) => type.title === typeTitle).open(client, name);
const work = setInterval(() => {}, 1000);

const hold = await lock.lock();
console.log('holding');
await abortOf(hold.signal);
console.log(await lock.unlock().catch((error) => error.code));
clearInterval(work);
await client.close();
