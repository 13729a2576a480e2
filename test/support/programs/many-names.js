// Locks many names once each, abandons some to a fixed lease, and prints how many bytes the heap grew by.
import { createClient } from 'redis-baton';
import { heapUsed } from '../heap.js';
import { lockTypes } from '../lock-types.js';
import { inParallel, sleep } from '../waiting.js';

const [url, count] = process.argv.slice(2);
const AT_ONCE = 1000;
// The heap grows at first, while the code is being compiled.
const WARM_UP = 5000;
const LEASE = 1000;
const ABANDON_EVERY = 101;
const types = lockTypes.filter((type) => type.leavesNoKey);
const client = createClient(url, { commandTimeout: 20_000 });

async function use(index) {
  // The other types share the plain lock's bookkeeping and cost more, so they take only one name in ten.
  const type = types[index % 10 === 0 ? (index / 10) % types.length : 0];
  const lock = type.open(client, `name:${index}`);
  if (index % ABANDON_EVERY === 0) await lock.lock(LEASE);
  else await (await lock.lock()).release();
}

async function useAll(from, to) {
  for (let first = from; first < to; first += AT_ONCE) await inParallel(AT_ONCE, (index) => use(first + index));
  await sleep(LEASE);
}

await useAll(0, WARM_UP);
const before = heapUsed();
await useAll(WARM_UP, WARM_UP + Number(count));
console.log(heapUsed() - before);
await client.close({ grace: 0 });
