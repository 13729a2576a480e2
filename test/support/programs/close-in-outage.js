// Holds and waits through a proxy, and closes when told to. A lease timer left behind would outlast the test.
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';
import { lockTypes } from '../lock-types.js';
import { failureOf } from '../waiting.js';

const [url, proxyUrl, name] = process.argv.slice(2);
const client = createClient(proxyUrl, { watchdogTimeout: 600_000, commandTimeout: 1000 });

await Promise.all(lockTypes.map((type) => type.open(client, `${name}/${type.title}`).lock()));
const waiters = lockTypes.map((type) =>
  failureOf(client.detached(() => type.openRival(client, `${name}/${type.title}`).lock())),
);
await client.getLock(name).isLocked();
console.log('ready');

const control = new Redis(url);
await control.blpop(`close:${name}`, 0);
control.disconnect();
await client.close({ grace: 10 });
console.log([...new Set((await Promise.all(waiters)).map(({ code }) => code))].join());
