// Runs one flow for many rounds, and prints how many bytes the heap grew by per round.
import { createClient } from 'redis-baton';
import { heapUsed } from '../heap.js';

const [url, name, style] = process.argv.slice(2);
const WARM_UP = 500;
const ROUNDS = 2000;
const client = createClient(url);
const lock = client.getLock(name);

// The calls are written out in the loop because a helper would end each round's chain of awaits.
let before;
if (style === 're-entry') await lock.lock();
if (style === 'refused') await client.detached(() => client.getFairLock(name).lock());
let previous = style === 'hand over hand' ? await lock.lock() : undefined;
for (let round = -WARM_UP; round < ROUNDS; round++) {
  if (round === 0) before = heapUsed();
  if (style === 'withLock') {
    await lock.withLock(({ signal }) => signal.aborted);
  } else if (style === 'refused') {
    if (await lock.tryLock()) throw new Error('The attempt was not refused.');
  } else if (style === 'hand over hand') {
    const next = await client.getLock(`${name}:${round}`).lock();
    await previous.release();
    previous = next;
  } else {
    const current = style === 'new names' ? client.getLock(`${name}:${round}`) : lock;
    await current.lock();
    await current.unlock();
  }
}
console.log((heapUsed() - before) / ROUNDS);
await client.close({ grace: 0 });
