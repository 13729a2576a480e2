// Keeps calling through a proxy that fails, and prints how many bytes the heap grew by per call.
import { createClient } from 'redis-baton';
import { heapUsed } from '../heap.js';
import { lockTypes } from '../lock-types.js';
import { failureOf, inParallel, sleep, until } from '../waiting.js';

const [, proxyUrl] = process.argv.slice(2);
const COMMAND_TIMEOUT = 100;
const AT_ONCE = 2000;
// The heap grows for some rounds while the code is being compiled.
const WARM_UP = 3;
const ROUNDS = 8;
const client = createClient(proxyUrl, { commandTimeout: COMMAND_TIMEOUT });
const probe = client.getLock('probe');

const isAnswered = () =>
  probe.isLocked().then(
    () => true,
    () => false,
  );

// On a busy machine, connecting may take longer than the command timeout.
await until(isAnswered);
console.log('ready');
await until(async () => !(await isAnswered()));

async function giveUp(round, index) {
  const lock = lockTypes[index % lockTypes.length].open(client, `name:${round}:${index}`);
  const calls = [() => lock.tryLock(), () => lock.isLocked(), () => lock.lock({ signal: AbortSignal.timeout(1) })];
  await failureOf(calls[Math.floor(index / lockTypes.length) % calls.length]());
}

/** A RedLock's last members outlast its call, and Node frees a timeout's signal only in the turn after a collection. */
async function settledHeap() {
  await sleep(3 * COMMAND_TIMEOUT);
  heapUsed();
  await sleep(10);
  return heapUsed();
}

let before;
for (let round = -WARM_UP; round < ROUNDS; round++) {
  if (round === 0) before = await settledHeap();
  await inParallel(AT_ONCE, (index) => giveUp(round, index));
}
console.log(((await settledHeap()) - before) / (ROUNDS * AT_ONCE));
await client.close({ grace: 0 });
