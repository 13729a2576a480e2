// These faults strike the whole process, so the tests run one at a time.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { COMMAND_TIMEOUT, caughtUp, LEASE, LONG, withEveryLockType } from '../support/faults.js';
import { testOn } from '../support/fixtures.js';
import { recordEvents } from '../support/observers.js';
import { sleep, stall } from '../support/waiting.js';

const test = testOn();
const HOUR = 3_600_000;

test('a wall clock that is an hour off, and jumps, changes nothing', async ({
  connect,
  other,
  name,
  onTestFinished,
}) => {
  onTestFinished(() => vi.useRealTimers());
  const trueTime = Date.now();
  vi.setSystemTime(trueTime - HOUR);
  const client = connect({ watchdogTimeout: LEASE });
  const holds = await withEveryLockType(name, (type, name) => type.open(client, name).lock());

  for (const offset of [HOUR, -HOUR]) {
    const entered = withEveryLockType(name, (type, name) => type.openRival(other, name).tryLock(LEASE));
    vi.setSystemTime(trueTime + offset);
    expect(await entered).not.toContain(true);
  }
  const waiters = withEveryLockType(name, (type, name) => type.openRival(other, name).lock());
  await Promise.all(holds.map((hold) => hold.release()));
  for (const hold of await waiters) expect(hold.isValid()).toBe(true);
});

const moments = {
  'while it connects': { connected: false, pause: nextTurn },
  'before the request has left': { connected: true, pause: () => {} },
  'while the reply is waiting': { connected: true, pause: () => new Promise(process.nextTick) },
};
for (const [title, { connected, pause }] of Object.entries(moments)) {
  test(`a stall ${title} is not blamed on Redis`, async ({ connect, name }) => {
    const client = connect({ commandTimeout: COMMAND_TIMEOUT });
    if (connected) await caughtUp(client.getLock(name));
    const attempts = withEveryLockType(name, (type, name) => type.open(client, name).tryLock(0, LONG));
    await pause();
    stall(1.2 * COMMAND_TIMEOUT);
    expect(await attempts).not.toContain(false);
  });
}

test('a stall costs no connection and no hold that outlasts it', async ({ connect, redis, name }) => {
  const connections = async () => (await redis.server.admin.info('stats')).match(/total_connections_received:\d+/)[0];
  const client = connect({ commandTimeout: COMMAND_TIMEOUT });
  const errors = recordEvents(client, 'error');
  const holds = await withEveryLockType(name, (type, name) => type.open(client, name).lock());
  const before = await connections();

  const answer = caughtUp(client.getLock(name));
  await new Promise(process.nextTick);
  stall(2.2 * COMMAND_TIMEOUT);
  await answer;
  await sleep(300);
  await Promise.all(holds.map((hold) => hold.release()));
  expect([await connections(), errors]).toEqual([before, []]);
});
