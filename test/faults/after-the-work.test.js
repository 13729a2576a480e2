// Once a callback has run, nothing may look like a failure to start it: its caller would do the work again.
import { randomUUID } from 'node:crypto';
import { ClientClosedError, ConnectionError, createClient, LockLostError, locked } from 'redis-baton';
import { describe, expect } from 'vitest';
import { caughtUp, LONG, testWithProxy } from '../support/faults.js';
import { allTypes } from '../support/lock-types.js';
import { recordEvents } from '../support/observers.js';
import { abortOf, failureOf, until } from '../support/waiting.js';

const test = testWithProxy();
const RESULT = { invoice: 17 };

/** `run(client, name, work, options?)` does `work` under a hold, and `canEnter(client, name, wait)` is its rival. */
const ways = [
  ...allTypes.flatMap((type) => {
    const canEnter = (client, name, wait) => type.openRival(client, name).tryLock(wait);
    const withLock = (client, name, work, options) => type.open(client, name).withLock(work, options);
    const decorated = (client, name, work, options) => {
      const lock = type.open(client, name);
      return locked(lock, options)(() => work(lock.currentHold()), { kind: 'method' })();
    };
    return [
      { title: `withLock of a ${type.title}`, run: withLock, canEnter },
      { title: `@locked with a ${type.title}`, run: decorated, canEnter },
    ];
  }),
  {
    title: 'withPermits',
    run: (client, name, work, options) => client.getSemaphore(name, 3).withPermits(2, work, options),
    canEnter: async (client, name, wait) => (await client.getSemaphore(name, 3).tryAcquire(3, { wait })) !== null,
  },
];

function expectFinal(error, kind) {
  expect(error).toBeInstanceOf(kind);
  expect(error.transient).not.toBe(true);
  expect(error.result).toBe(RESULT);
}

describe.concurrent.each(ways)('$title', ({ run, canEnter }) => {
  // A swallowed release never arrives, and the lease outlasts the test, so only a second copy can free the lock.
  for (const outage of ['pause', 'swallow', 'refuse']) {
    test(`gives its result, reports the outage and releases later: ${outage}`, async ({
      connectByProxy,
      other,
      proxy,
      name,
    }) => {
      const client = connectByProxy({ watchdogTimeout: LONG });
      const errors = recordEvents(client, 'error');
      let runs = 0;
      const work = async () => {
        runs++;
        await caughtUp(client.getLock(`${name}/probe`));
        proxy[outage]();
        return RESULT;
      };
      expect(await run(client, name, work)).toBe(RESULT);
      expect(errors).toContainEqual(expect.objectContaining({ code: 'CONNECTION', lockName: expect.any(String) }));
      expect(await canEnter(other, name, 0)).toBe(false);

      proxy.heal();
      expect([await canEnter(other, name, 10_000), runs]).toEqual([true, 1]);
    });
  }

  test("gives the callback's own error, though the release meets an outage", async ({ client, proxy, name }) => {
    const error = new Error('out of stock');
    const work = () => {
      proxy.refuse();
      throw error;
    };
    expect(await failureOf(run(client, name, work))).toBe(error);
  });

  test('reports a hold that an outage cost it as lost, with the result', async ({ client, proxy, name }) => {
    const work = async ({ signal }) => {
      proxy.refuse();
      await abortOf(signal);
      return RESULT;
    };
    expectFinal(await failureOf(run(client, name, work)), LockLostError);
  });

  test('reports a hold that only its release finds gone, with the result', async ({ connect, redis, name }) => {
    const client = connect();
    const work = async () => {
      await caughtUp(client.getLock(`${name}/probe`));
      await redis.server.admin.del(await redis.keysOf(name));
      return RESULT;
    };
    expectFinal(await failureOf(run(client, name, work)), LockLostError);
  });

  test('reports a release that Redis refuses for good, with the result', async ({ redis, name }) => {
    const { admin, port } = redis.server;
    const user = randomUUID();
    await admin.acl('SETUSER', user, 'on', '>secret', '~*', '&*', '+@all');
    await using client = createClient(`redis://${user}:secret@127.0.0.1:${port}`);
    const work = async () => {
      await admin.acl('SETUSER', user, 'resetkeys');
      return RESULT;
    };
    expectFinal(await failureOf(run(client, name, work)), ConnectionError);
  });

  test('reports a client that closed meanwhile, with the result', async ({ client, name }) => {
    const work = async () => {
      await client.close({ grace: 0 });
      return RESULT;
    };
    expectFinal(await failureOf(run(client, name, work)), ClientClosedError);
  });

  test('has no result for an outage before its callback', async ({ client, proxy, name }) => {
    proxy.refuse();
    const error = await failureOf(run(client, name, () => RESULT, { wait: 0 }));
    expect(error).toMatchObject({ code: 'CONNECTION', transient: true });
    expect('result' in error).toBe(false);
  });
});

test.concurrent('nested callbacks that lose one hold each report their own result', async ({ client, other, name }) => {
  const lock = client.getLock(name);
  let inner;
  const outer = await failureOf(
    lock.withLock(async () => {
      const work = async (hold) => {
        await other.getLock(name).forceUnlock();
        await until(() => !hold.isValid());
        return 'inner';
      };
      inner = await failureOf(lock.withLock(work));
      return 'outer';
    }),
  );
  expect([inner.result, outer.result]).toEqual(['inner', 'outer']);
});
