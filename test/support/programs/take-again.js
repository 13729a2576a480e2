// A named owner takes its lock again and again. Prints how many bytes the heap grew by per round.
import { createClient } from 'redis-baton';
import { heapUsed } from '../heap.js';
import { inParallel } from '../waiting.js';

const [url, name, lease, flows] = process.argv.slice(2);
const WARM_UP = 500;
const ROUNDS = 5000;
const client = createClient(url);
const lock = client.getLock(name, { owner: 'job-7' });

let before;
let round = -WARM_UP;
// The flows are still running when the heap is measured.
await inParallel(Number(flows), async () => {
  while (round < ROUNDS) {
    await lock.lock(Number(lease));
    if (++round === 0) before = heapUsed();
    if (round === ROUNDS) console.log((heapUsed() - before) / ROUNDS);
  }
});
await client.close({ grace: 0 });
