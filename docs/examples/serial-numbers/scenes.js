// Each scene puts the service under load, prints what happened, and throws if that is wrong.
import assert from 'node:assert/strict';

const OPENING_BALANCE = 1000;

export async function serialsWithoutLock(stage) {
  console.log('1. Serial numbers with no lock: read the counter, add one, write it back');
  const { duplicates } = await issueSerials(stage, 'issueUnlocked');
  assert.ok(duplicates > 0, 'The tasks never collided, so this run says nothing about the lock');
}

export async function serialsWithLock(stage) {
  console.log('2. The same under getLock');
  const { issued, duplicates, counter } = await issueSerials(stage, 'issue');
  assert.equal(duplicates, 0, 'A serial number was issued twice under the lock');
  assert.equal(counter, issued, 'The counter does not match the serial numbers issued');
}

async function issueSerials({ workers, load, redis, keys }, job) {
  await redis.del(keys.counter);
  const [serials, seconds] = await timed(() => runOnAll(workers, job, load));
  serials.sort();
  const repeats = serials.filter((serial, index) => serial === serials[index - 1]);

  show(`${rate(serials.length, 'issued', seconds)}, ${serials[0]} to ${serials.at(-1)}`);
  show(`${count(repeats.length)} duplicates${repeats.length > 0 ? `, such as ${repeats.at(-1)}` : ''}`);
  return { issued: serials.length, duplicates: repeats.length, counter: Number(await redis.get(keys.counter)) };
}

export async function fairQueue({ workers, load, baton, redis, keys }) {
  console.log('3. A queue under getFairLock: tickets arrive from each process in turn while the desk is closed');
  const tickets = Array.from({ length: workers.length * load.tasks }, (_, index) => index + 1);
  const closedDesk = await baton.getFairLock('desk').lock();
  for (const ticket of tickets) await workers[ticket % workers.length].run('joinQueue', ticket);

  const [, seconds] = await timed(async () => {
    await closedDesk.release();
    await runOnAll(workers, 'finishQueue');
  });
  const served = (await redis.lrange(keys.served, 0, -1)).map(Number);
  const outOfTurn = served.filter((ticket, index) => ticket !== tickets[index]).length;

  show(`${rate(served.length, 'served', seconds)}: ${served.slice(0, 8).join(' ')} ... ${served.at(-1)}`);
  show(`${outOfTurn} out of turn`);
  assert.deepEqual(served, tickets, 'The queue was not served in arrival order');
}

export async function readersBesideWriter({ workers, load, redis, keys }) {
  console.log('4. Readers beside a writer under getReadWriteLock: two keys that must agree');
  const [[reads, writes], seconds] = await timed(() =>
    Promise.all([runOnAll(workers, 'readPrices', load), workers[0].run('raisePrices', { ...load, tasks: 1 })]),
  );
  const torn = reads.filter(({ advertised, charged }) => advertised !== charged).length;
  const mostReaders = reads.reduce((most, { readers }) => Math.max(most, readers), 0);

  show(`${rate(reads.length, 'reads', seconds)}, up to ${mostReaders} at once`);
  show(rate(writes.length, 'writes', seconds));
  show(`${count(torn)} reads saw half a write`);
  assert.equal(torn, 0, 'A reader ran during a write');
  assert.ok(mostReaders > 1, 'The readers never shared the lock');
  assert.ok(writes.length > 1, 'The readers kept the writer out');
  assert.equal(Number(await redis.get(keys.advertisedPrice)), writes.length, 'A write was lost');
}

export async function transfers({ workers, load, redis, keys }) {
  console.log(`5. Transfers under getMultiLock: random pairs of ${keys.accounts.length} accounts, in both directions`);
  await redis.mset(keys.accounts.flatMap((account) => [account, OPENING_BALANCE]));
  const [attempts, seconds] = await timed(() => runOnAll(workers, 'transfer', load));

  const paid = attempts.filter((attempt) => attempt.paid);
  const ledger = keys.accounts.map(() => OPENING_BALANCE);
  for (const { from, to, amount } of paid) {
    ledger[from] -= amount;
    ledger[to] += amount;
  }
  const balances = (await redis.mget(keys.accounts)).map(Number);
  const total = balances.reduce((sum, balance) => sum + balance);

  show(`${rate(paid.length, 'paid', seconds)}, ${count(attempts.length - paid.length)} declined for lack of funds`);
  show(`${count(OPENING_BALANCE * balances.length)} in all accounts before, ${count(total)} after`);
  assert.ok(paid.length > 0, 'No transfer went through');
  assert.deepEqual(balances, ledger, 'The balances do not match the transfers made');
}

async function runOnAll(workers, job, input) {
  const results = await Promise.all(workers.map((worker) => worker.run(job, input)));
  return results.flat();
}

async function timed(work) {
  const start = performance.now();
  const result = await work();
  return [result, (performance.now() - start) / 1000];
}

const count = (number) => Math.round(number).toLocaleString('en-US');
const rate = (number, what, seconds) => `${count(number)} ${what} (${count(number / seconds)} a second)`;
const show = (line) => console.log(`   ${line}`);
