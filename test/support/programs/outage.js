// Keeps calling through a proxy that fails, and prints how many bytes the heap grew by per call.
import { createClient } from 'redis-baton';
import { heapUsed } from '../heap.js';
import { lockTypes } from '../lock-types.js';
import { failureOf, inParallel, until } from '../waiting.js';

const [, proxyUrl] = process.argv.slice(2);
const AT_ONCE = 2000;
// The heap grows for some rounds while the code is being compiled.
const WARM_UP = 3;
const ROUNDS = 12;
const client = createClient(proxyUrl, { commandTimeout: 100 });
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

let before;
for (let round = -WARM_UP; round < ROUNDS; round++) {
  if (round === 0) before = heapUsed();
  await inParallel(AT_ONCE, (index) => giveUp(round, index));
}
console.log((heapUsed() - before) / (ROUNDS * AT_ONCE));
await client.close({ grace: 0 });
