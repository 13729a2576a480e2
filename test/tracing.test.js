import { AsyncLocalStorage } from 'node:async_hooks';
import { tracingChannel } from 'node:diagnostics_channel';
import { LockLostError, LockTimeoutError, NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { lockTypes } from './support/lock-types.js';
import { canTake, criticalSection } from './support/observers.js';
import { run } from './support/processes.js';
import { failureOf, inParallel, until } from './support/waiting.js';

const WHOLE = ['start', 'end', 'asyncStart', 'asyncEnd'];
const FAILED = ['start', 'end', 'error', 'asyncStart', 'asyncEnd'];
const request = new AsyncLocalStorage();

/** A fixture: a list with one entry for each traced operation. */
function recording(channelName) {
  return async ({ task: _ }, use) => {
    const traces = [];
    const note = (step) => (message) => {
      if (step === 'start') traces.push({ message, steps: [], request: request.getStore() });
      traces.find((trace) => trace.message === message)?.steps.push(step);
    };
    const subscribers = Object.fromEntries(FAILED.map((step) => [step, note(step)]));
    const channel = tracingChannel(channelName);
    channel.subscribe(subscribers);
    await use(traces);
    channel.unsubscribe(subscribers);
  };
}

const test = testOn().extend({ run, waits: recording('baton:wait'), holds: recording('baton:hold') });
const stepsOf = (traces) => traces.map(({ steps }) => steps);

describe.for(lockTypes)('a traced $title', ({ open, openRival }) => {
  test('re-enters and unlocks as ever, with one trace for each call', async ({ client, other, name, waits, holds }) => {
    const lock = open(client, name);
    await lock.lock();
    expect(await lock.tryLock().catch(() => false)).toBe(true);
    expect(await lock.withLock(() => lock.getHoldCount())).toBe(3);
    expect(await client.detached(() => lock.isHeld())).toBe(false);
    await lock.unlock();
    expect(lock.getHoldCount()).toBe(1);
    await expect.poll(() => stepsOf(holds)).toEqual([['start', 'end'], WHOLE, WHOLE]);
    await lock.unlock();
    await expect(lock.unlock()).rejects.toThrow(NotHeldError);

    expect(stepsOf(waits)).toEqual([WHOLE, WHOLE, WHOLE]);
    expect(stepsOf(holds)).toEqual([WHOLE, WHOLE, WHOLE]);
    expect(await openRival(other, name).tryLock(5000)).toBe(true);
  });

  test('ends its hold with the error when it lapses', async ({ client, name, holds }) => {
    await client.inspect(name);
    const hold = await open(client, name).lock({ lease: 150 });
    await expect.poll(() => stepsOf(holds), { interval: 10 }).toEqual([FAILED]);
    expect(holds[0].message.hold).toBe(hold);
    expect(holds[0].message.error).toBeInstanceOf(LockLostError);
  });
});

test('a refusal is a result, a timeout an error, and neither a hold', async ({ client, other, name, waits, holds }) => {
  const rivals = await other.getLock(name).lock();
  const lock = client.getLock(name);
  expect(await lock.tryLock()).toBe(false);
  await expect(lock.unlock()).rejects.toThrow(NotHeldError);
  const timeout = await failureOf(lock.lock({ wait: 20 }));
  const misuse = await failureOf(lock.lock({ wiat: 20 }));

  expect([timeout, misuse]).toEqual([expect.any(LockTimeoutError), expect.any(TypeError)]);
  expect(waits.map(({ message }) => message)).toEqual([
    { name, result: rivals },
    { name, result: false },
    { name, error: timeout },
    { name, error: misuse },
  ]);
  expect(holds).toHaveLength(1);
});

test("the work's own failure belongs to neither trace", async ({ client, name, waits, holds }) => {
  const failure = new Error('work');
  await expect(client.getLock(name).withLock(() => Promise.reject(failure))).rejects.toBe(failure);
  expect(stepsOf([...waits, ...holds])).toEqual([WHOLE, WHOLE]);
});

test("traced rivals take turns, each in its caller's async context", async ({ client, other, name, waits, holds }) => {
  const section = criticalSection();
  const locks = [client.getLock(name), other.getLock(name)];
  const callers = new Map();
  await inParallel(20, (index) =>
    request.run(index, async () => {
      const hold = await locks[index % 2].lock();
      callers.set(hold, index);
      await section.pass();
      await locks[index % 2].unlock();
    }),
  );

  expect(section).toMatchObject({ passes: 20, mostInside: 1 });
  expect(waits.map((trace) => trace.request)).toEqual(waits.map(({ message }) => callers.get(message.result)));
  expect(holds.map((trace) => trace.request)).toEqual([...callers.values()]);
});

test('a traced condition gives the lock back to its flow', async ({ client, other, name, waits, holds }) => {
  const lock = client.getLock(name);
  await lock.lock();
  expect(await lock.newCondition().await(20)).toBe(false);
  expect(lock.getHoldCount()).toBe(1);
  expect(stepsOf(holds)).toEqual([['start', 'end']]);
  await lock.unlock();
  expect(waits[1].message).toEqual({ name, result: false });
  expect(stepsOf(holds)).toEqual([WHOLE]);
  expect(await canTake(other.getLock(name))).toBe(true);
});

test('semaphores and latches are traced', async ({ client, name, waits, holds }) => {
  const semaphore = client.getSemaphore(name, 1);
  await semaphore.withPermits(1, () => semaphore.tryAcquire());
  await client.getCountDownLatch(`${name}:latch`).await();
  expect(waits.map(({ message }) => message.result)).toEqual([holds[0].message.hold, null, true]);
  expect(stepsOf(holds)).toEqual([WHOLE]);
});

test("a named owner's trace ends when it unlocks through another object", async ({ client, name, holds }) => {
  await client.getLock(name, { owner: 'job' }).lock();
  await client.detached(() => client.getLock(name, { owner: 'job' }).unlock());
  await expect.poll(() => holds.map(({ steps }) => steps.at(-1))).toEqual(['asyncEnd']);
});

test('closing ends the traces of waits and of abandoned holds', async ({ client, other, name, waits, holds }) => {
  await client.getLock(name).lock();
  const waiting = failureOf(other.getLock(name).lock());
  await until(async () => (await client.inspect(name)).waiters.length === 1);
  await other.close();
  await client.close({ grace: 0 });
  expect(waits[1].message.error).toBe(await waiting);
  await expect.poll(() => stepsOf(holds)).toEqual([FAILED]);
});

test('subscribing neither hides an unhandled rejection nor adds one', async ({ run, name }) => {
  const program = run('unhandled', name);
  const forgotten = ['NOT_HELD', 'forgotten latch', 'forgotten wait', 'forgotten work'];
  expect(JSON.parse(await program.nextLine())).toEqual(forgotten);
  expect(JSON.parse(await program.nextLine())).toEqual(forgotten);
  expect(await program.exitCode).toBe(0);
});
