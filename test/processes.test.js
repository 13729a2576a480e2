import { describe, expect } from 'vitest';
import { withEveryLockType } from './support/faults.js';
import { testOn } from './support/fixtures.js';
import { lockTypes } from './support/lock-types.js';
import { run } from './support/processes.js';
import { sleep } from './support/waiting.js';

const test = testOn().extend({ run });

test.concurrent('three processes lose no update under any type of lock', async ({ run, redis, name }) => {
  const { admin } = redis.server;
  const types = lockTypes.filter((type) => type.exclusive);
  const workers = [1, 2, 3].map(() => run('count', name));
  for (const { title } of types) {
    for (const worker of workers) expect(await worker.nextLine()).toBe('ready');
    await admin.rpush(`start:${name}/${title}`, 1, 2, 3);
  }

  expect(await Promise.all(workers.map((worker) => worker.exitCode))).toEqual([0, 0, 0]);
  for (const { title, leavesNoKey } of types) {
    const counter = `counter:${name}/${title}`;
    expect(await admin.get(counter), title).toBe('300');
    if (leavesNoKey) expect(await redis.keysOf(`${name}/${title}`)).toEqual([counter]);
  }
});

describe.concurrent('a process exits by itself', () => {
  test('after close, with holds and waiters open', async ({ run, name }) => {
    const program = run('close', name);
    expect(await program.nextLine()).toBe('CLIENT_CLOSED,CLIENT_CLOSED,CLIENT_CLOSED');
    expect(await program.exitCode).toBe(0);
  });

  test('but not while it waits for a lock', async ({ run, client, name }) => {
    const hold = await client.getLock(name).lock();
    const program = run('wait', name);
    expect(await program.nextLine()).toBe('queued');
    await sleep(200);
    await hold.release();
    expect(await program.nextLine()).toBe('served');
    expect(await program.exitCode).toBe(0);
  });
});

describe.concurrent('when a process dies or hangs', () => {
  test('its lock of each type goes to a waiter', async ({ run, client, name }) => {
    const holder = run('hold', name);
    expect(await holder.nextLine()).toBe('holding');
    const tryEach = (wait) => withEveryLockType(name, (type, name) => type.openRival(client, name).tryLock(wait));
    expect(await tryEach(1500)).toEqual(lockTypes.map(() => false));

    const waiters = tryEach(10_000);
    await holder.kill();
    expect(await waiters).toEqual(lockTypes.map(() => true));
  });

  test("a holder that wakes up late learns of its loss and frees nobody's lock", async ({ run, client, name }) => {
    const holder = run('hold', name);
    expect(await holder.nextLine()).toBe('holding');
    holder.freeze();
    await withEveryLockType(name, (type, name) => type.openRival(client, name).lock());
    holder.thaw();

    for (const { title } of lockTypes) expect(await holder.nextLine(), title).toBe('LOCK_LOST');
    expect(await holder.exitCode).toBe(0);
    expect(await withEveryLockType(name, (type, name) => type.openRival(client, name).isLocked())).not.toContain(false);
  });

  test('its killed waiters are skipped at once', async ({ run, client, other, redis, name }) => {
    const hold = await client.getLock(name).lock();
    const queue = run('queue', name);
    expect(await queue.nextLine()).toBe('queued');
    await queue.kill();
    // The kernel has closed its sockets; two round trips make sure that Redis has noticed.
    await redis.server.admin.ping();
    await redis.server.admin.ping();

    await hold.release();
    expect(await other.getFairLock(name).tryLock()).toBe(true);
  });

  test('its silent waiters are skipped, and served once it wakes up', async ({ run, client, other, name }) => {
    const hold = await client.getLock(name).lock();
    const waiter = run('wait', name);
    expect(await waiter.nextLine()).toBe('queued');
    waiter.freeze();
    // Waiters lapse after about five seconds of silence.
    await sleep(7000);

    await hold.release();
    const lock = other.getFairLock(name);
    expect(await lock.tryLock()).toBe(true);
    waiter.thaw();
    await lock.unlock();
    expect(await waiter.nextLine()).toBe('served');
  });
});
