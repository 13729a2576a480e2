// Holds a lock of each type on a one-second watchdog until it is lost, and prints how each unlock ends.
import { createClient } from 'redis-baton';
import { lockTypes } from '../lock-types.js';
import { abortOf } from '../waiting.js';

const [url, name] = process.argv.slice(2);
const client = createClient(url, { watchdogTimeout: 1000 });
const locks = lockTypes.map((type) => type.open(client, `${name}/${type.title}`));
const work = setInterval(() => {}, 1000);

const holds = [];
for (const lock of locks) holds.push(await lock.lock());
console.log('holding');
await Promise.all(holds.map(({ signal }) => abortOf(signal)));
for (const lock of locks) console.log(await lock.unlock().catch((error) => error.code));
clearInterval(work);
await client.close();
