// A RedLock over independent servers. The contract suite covers what it shares with other locks.
import { ConnectionError, LockLostError } from 'redis-baton';
import { describe, expect, vi } from 'vitest';
import { COMMAND_TIMEOUT, caughtUp, LEASE, LONG, reconnected } from './support/faults.js';
import { canTake, criticalSection } from './support/observers.js';
import { startProxy } from './support/proxy.js';
import { startServer } from './support/server.js';
import { test as sceneTest } from './support/topologies/scene.js';
import { callsOf } from './support/topologies/statistics.js';
import { abortOf, failureOf, inParallel, until, watch } from './support/waiting.js';

// Starting a server blocks the event loop, which too many at once would do for a whole lease.
vi.setConfig({ maxConcurrency: 4 });

const NAME = 'job';
// A call that waited for a silent server would outlast the test.
const PATIENT = { commandTimeout: 40_000 };
const HASTY = { commandTimeout: COMMAND_TIMEOUT };

const test = sceneTest.extend({
  /** Starts `count` servers. `join(options?, openMember?)` gives a party: a client of each, and its RedLock. */
  start: async ({ own, open }, use) => {
    await use(async (count) => {
      const servers = await inParallel(count, () => own(startServer()));
      const join = (options, openMember = (client) => client.getLock(NAME)) => {
        const clients = servers.map(({ url }) => open(url, options));
        const members = clients.map(openMember);
        return { clients, members, lock: clients[0].getRedLock(members) };
      };
      return { servers, join };
    });
  },
});

const outages = [
  ['dead', (server) => server.kill(), (server) => server.restart()],
  ['frozen', (server) => server.freeze(), (server) => server.thaw()],
];

const connected = ({ members }) => Promise.all(members.map(reconnected));
const keyCounts = (servers) => Promise.all(servers.map(({ admin }) => admin.dbsize()));
const heldOnAll = (servers) => until(async () => !(await keyCounts(servers)).includes(0));
const nothingLeft = (servers) => until(async () => (await keyCounts(servers)).every((count) => count === 0));

for (const count of [3, 5]) {
  const minority = (count - 1) / 2;

  describe.concurrent(`on ${count} servers`, () => {
    test('is taken on all, excludes a rival and leaves nothing behind', async ({ start }) => {
      const { servers, join } = await start(count);
      const [{ lock }, { lock: rival }] = [join(), join()];
      const hold = await lock.lock();
      await heldOnAll(servers);
      expect([hold.token, await rival.isLocked(), await rival.tryLock(100)]).toEqual([undefined, true, false]);
      await hold.release();
      expect(await rival.withLock(() => 'entered', { wait: 5000 })).toBe('entered');
      await nothingLeft(servers);
    });

    test('needs a majority and no more, and keeps nothing of a lost vote', async ({ start }) => {
      const { servers, join } = await start(count);
      const [{ lock }, { members: theirs }] = [join(), join()];
      for (const member of theirs.slice(0, minority)) await member.lock(LONG);
      // Every free server is needed, and one that answers 50 ms after the others is counted as taken.
      await until(async () => !(await lock.isLocked()));
      await until(() => canTake(lock));

      await theirs[minority].lock(LONG);
      expect([await lock.isLocked(), await lock.tryLock(100, LONG)]).toEqual([true, false]);
      await nothingLeft(servers.slice(minority + 1));
    });

    for (const [state, fail, recover] of outages) {
      test(`does not wait for a ${state} minority, and cleans up once that is back`, async ({ start }) => {
        const { servers, join } = await start(count);
        const party = join(PATIENT);
        await connected(party);
        // The first server is that of the client which made the RedLock.
        const down = servers.slice(0, minority);
        await Promise.all(down.map(fail));

        const [{ lock }, { lock: rival }] = [party, join(PATIENT)];
        const hold = await lock.lock(LONG);
        await hold.extend(2 * LONG);
        expect(await rival.tryLock()).toBe(false);
        expect(await rival.isLocked()).toBe(true);
        const waiter = rival.lock(LONG);
        await lock.unlock();
        await (await waiter).release();

        await Promise.all(down.map(recover));
        await connected(party);
        await nothingLeft(servers);
      });

      // A split vote is then never settled by the rest, so a caller that waits for them only blocks the others.
      test(`six rivals keep being served beside a ${state} minority`, async ({ start }) => {
        const { servers, join } = await start(count);
        const parties = await inParallel(6, () => join(PATIENT));
        await Promise.all(parties.map(connected));
        await Promise.all(servers.slice(0, minority).map(fail));
        // While one vote is taken, every round is a split one.
        const blocking = await parties[0].members.at(-1).lock(LONG);
        const section = criticalSection();
        const contend = async ({ lock }) => {
          for (let round = 0; round < 10; round++) {
            await lock.withLock(() => section.pass(() => servers.at(-1).admin.ping()));
          }
        };
        const scripts = () => callsOf(servers.at(-1), 'evalsha');
        const before = await scripts();
        const first = contend(parties[1]);
        // Rounds that each waited longer for the silent servers would take minutes to get this far.
        await until(async () => (await scripts()) > before + 15);
        await Promise.all([first, ...parties.toSpliced(1, 1).map(contend), blocking.release()]);
        expect(section).toMatchObject({ passes: 60, mostInside: 1 });
        await Promise.all(servers.slice(0, minority).map(recover));
      });

      test(`a hold outlasts a ${state} minority, and is lost with one server more`, async ({ start }) => {
        const { servers, join } = await start(count);
        const [party, { lock: rival }] = [join({ ...HASTY, watchdogTimeout: LEASE }), join(HASTY)];
        await connected(party);
        const hold = await party.lock.lock();
        await heldOnAll(servers);
        await Promise.all(servers.slice(0, minority).map(fail));
        expect(await rival.tryLock(1.3 * LEASE)).toBe(false);
        expect([hold.isValid(), hold.signal.aborted]).toEqual([true, false]);

        await fail(servers[minority]);
        expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
        expect([hold.isValid(), party.lock.isHeld()]).toEqual([false, false]);
        await expect(hold.release()).rejects.toThrow(LockLostError);
        await nothingLeft(servers.slice(minority + 1));
      });
    }

    test('lets one in at a time, however the votes split', async ({ start }) => {
      const { servers, join } = await start(count);
      const parties = await inParallel(4, () => join());
      await Promise.all(parties.map(connected));
      const section = criticalSection();
      await inParallel(8, async (index) => {
        for (let round = 0; round < 5; round++) {
          await parties[index % 4].lock.withLock(() => section.pass(() => servers[0].admin.ping()));
        }
      });
      expect(section).toMatchObject({ passes: 40, mostInside: 1 });
      await nothingLeft(servers);
    });
  });
}

describe.concurrent('without a majority', () => {
  for (const [state, fail, recover] of outages) {
    test(`that is ${state}, a bounded call fails and an unbounded one waits`, async ({ start }) => {
      const { servers, join } = await start(3);
      const party = join(HASTY);
      const { lock } = party;
      await connected(party);
      await Promise.all(servers.slice(1).map(fail));

      const calls = [lock.tryLock(0, LONG), lock.tryLock(200, LONG), lock.isLocked(), lock.remainTimeToLive()];
      for (const failure of await Promise.all(calls.map(failureOf))) expect(failure).toBeInstanceOf(ConnectionError);
      await nothingLeft([servers[0]]);

      const waiter = lock.lock();
      await recover(servers[1]);
      expect((await waiter).isValid()).toBe(true);
    });
  }

  test('a hold is lost when most members are forced, and not before', async ({ start }) => {
    const { servers, join } = await start(3);
    const [party, { members: theirs }] = [join(), join()];
    await connected(party);
    const hold = await party.lock.lock(LONG);
    await heldOnAll(servers);

    await theirs[0].forceUnlock();
    await hold.extend(2 * LONG);
    expect(hold.isValid()).toBe(true);
    await theirs[1].forceUnlock();
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
    await expect(hold.release()).rejects.toThrow(LockLostError);
    await nothingLeft(servers);
  });

  test('an extension is not believed', async ({ start }) => {
    const { servers, join } = await start(3);
    const hold = await join(HASTY).lock.lock(2 * LEASE);
    for (const server of servers.slice(1)) server.freeze();
    expect(await failureOf(hold.extend(LONG))).toMatchObject({ code: expect.stringMatching(/CONNECTION|LOCK_LOST/) });
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  });

  test('half of four is not enough', async ({ start }) => {
    const { join } = await start(4);
    const [{ lock }, { members: theirs }] = [join(), join()];
    await theirs[0].lock();
    await theirs[1].lock();
    expect(await lock.tryLock(50)).toBe(false);
    await theirs[1].unlock();
    expect(await lock.tryLock(5000)).toBe(true);
  });
});

describe.concurrent('a split vote', () => {
  test('between two waiters for the last two servers is settled', async ({ start }) => {
    const { servers, join } = await start(3);
    const [blocker, ...parties] = [join(), join(), join()];
    await blocker.members[0].lock(LONG);
    const section = criticalSection();
    for (let round = 0; round < 10; round++) {
      await Promise.all(parties.map(({ lock }) => lock.withLock(() => section.pass(), { wait: 20_000 })));
    }
    expect(section).toMatchObject({ passes: 20, mostInside: 1 });
    await nothingLeft(servers.slice(1));
  });

  // One yes and one no leave the decision to a server that will not answer.
  test('that a frozen server would decide is tried again without it', async ({ start }) => {
    const { servers, join } = await start(3);
    const [blocker, party] = [join(), join(HASTY)];
    await connected(party);
    const blocking = await blocker.members[0].lock(LONG);
    servers[2].freeze();
    const waiter = watch(party.lock.lock());
    await heldOnAll([servers[1]]);
    await caughtUp(party.members[0]);
    expect(waiter.settled).toBe(false);
    await blocking.release();
    expect((await waiter.done).isValid()).toBe(true);
  });

  test('that a slow server decides is won in the end', async ({ start, own, open }) => {
    const { servers, join } = await start(3);
    const [blocker, { clients, members }] = [join(), join()];
    const proxy = await own(startProxy(servers[2].port));
    const slow = open(proxy.url).getLock(NAME);
    await connected({ members: [...members, slow] });
    await blocker.members[0].lock(LONG);
    proxy.delay(100);
    expect(await clients[0].getRedLock(members[0], members[1], slow).tryLock(20_000)).toBe(true);
  });

  test('is not queued for, so an aborted wait leaves nothing', async ({ start }) => {
    const { servers, join } = await start(3);
    const [blocker, party] = [join(), join()];
    const holds = [await blocker.members[0].lock(LONG), await blocker.members[1].lock(LONG)];
    const controller = new AbortController();
    const attempt = failureOf(party.lock.lock({ lease: LONG, signal: controller.signal }));
    await connected(party);
    controller.abort('gone');
    expect(await attempt).toBe('gone');
    for (const hold of holds) await hold.release();
    await nothingLeft(servers);
  });
});

describe.concurrent('re-entry', () => {
  test('that cannot reach a member which it needs is an outage, not a refusal', async ({ start }) => {
    const { servers, join } = await start(3);
    await join().members[2].lock();
    const { lock } = join(HASTY);
    const hold = await lock.lock();
    servers[0].freeze();
    const failure = await failureOf(hold.run(() => lock.lock({ wait: 0, lease: LONG })));
    expect(failure).toBeInstanceOf(ConnectionError);
  });

  test('is not refused because the members that it has are slower than those that it lacks', async ({
    start,
    own,
    open,
  }) => {
    const { servers, join } = await start(3);
    const slow = await own(startProxy(servers[0].port));
    await join().members[2].lock();
    const clients = [slow, servers[1], servers[2]].map(({ url }) => open(url));
    const lock = clients[0].getRedLock(clients.map((client) => client.getLock(NAME)));
    const hold = await lock.lock();
    slow.delay(200);
    // A longer lease takes a round trip.
    expect(await hold.run(() => lock.withLock(() => 're-entered', { wait: 0, lease: LONG }))).toBe('re-entered');
  });

  test('is counted, and works with a server down', async ({ start }) => {
    const { servers, join } = await start(3);
    const [{ lock, clients, members }, { lock: rival }] = [join(PATIENT), join(PATIENT)];
    await lock.withLock(async () => {
      await heldOnAll(servers);
      await servers[0].kill();
      const twin = clients[0].getRedLock(...members);
      expect(await twin.withLock(() => lock.getHoldCount(), { wait: 0 })).toBe(2);
      expect([lock.getHoldCount(), await rival.tryLock()]).toEqual([1, false]);
    });
    await servers[0].restart();
    await nothingLeft(servers);
  });

  test('of a hold on a bare majority survives the inner release', async ({ start }) => {
    const { servers, join } = await start(3);
    const [{ lock }, rival] = [join(), join()];
    const blocking = await rival.members[0].lock();
    const outer = await lock.lock();
    await blocking.release();
    await (await lock.lock({ wait: 0 })).release();
    expect([outer.isValid(), await rival.lock.tryLock()]).toEqual([true, false]);
    await outer.release();
    await nothingLeft(servers);
  });

  test('is not for another flow of the same lock', async ({ start }) => {
    const { lock, clients } = (await start(3)).join();
    expect(await lock.withLock(() => clients[0].detached(() => lock.tryLock(50)))).toBe(false);
  });
});

describe.concurrent('as a member of a multi-lock', () => {
  test('is held with the others or not at all, though a server is down', async ({ start }) => {
    const { servers, join } = await start(3);
    const [ours, theirs] = [join(PATIENT), join(PATIENT)];
    const [dead, ...alive] = servers;
    await dead.kill();
    const both = ours.clients[1].getMultiLock(ours.lock, 'ledger');
    const rivals = [theirs.lock, theirs.clients[1].getLock('ledger')];

    await both.withLock(async () => {
      for (const rival of rivals) expect(await rival.tryLock()).toBe(false);
      expect(await ours.lock.withLock(() => 're-entered', { wait: 0 })).toBe('re-entered');
    });
    for (const [taken, free] of [rivals, rivals.toReversed()]) {
      const hold = await taken.lock({ wait: 5000 });
      expect(await both.tryLock(50, LONG)).toBe(false);
      await (await free.lock({ wait: 5000 })).release();
      await hold.release();
    }
    await nothingLeft(alive);
  });

  test('takes the whole hold with it when it loses its majority', async ({ start }) => {
    const { servers, join } = await start(3);
    const [ours, theirs] = [join(), join()];
    await connected(ours);
    const hold = await ours.clients[0].getMultiLock(ours.lock, 'ledger').lock(LONG);
    await heldOnAll(servers);
    await theirs.members[1].forceUnlock();
    await hold.extend(2 * LONG);
    await theirs.members[2].forceUnlock();
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
    await expect(hold.release()).rejects.toThrow(LockLostError);
    await nothingLeft(servers);
  });
});

describe.concurrent('its members', () => {
  test('may be locks of any type', async ({ start }) => {
    const { servers, join } = await start(3);
    const types = [
      (client) => client.getSpinLock(NAME),
      (client) => client.getFairLock(NAME),
      (client) => client.getMultiLock(`${NAME}:a`, `${NAME}:b`),
    ];
    const [party, rival] = [1, 2].map(() => join({}, (client, index) => types[index](client)));
    await connected(party);
    await party.lock.withLock(async () => {
      await heldOnAll(servers);
      expect(await rival.lock.tryLock()).toBe(false);
    });
    await nothingLeft(servers);
  });

  test('must be locks, and no lock may vote twice', async ({ start }) => {
    const { clients, members, lock } = (await start(2)).join();
    const [client] = clients;
    expect(() => client.getRedLock()).toThrow(RangeError);
    expect(() => client.getRedLock(...members, members[0])).toThrow(RangeError);
    expect(() => client.getRedLock(...members, client.getLock(NAME))).toThrow(RangeError);
    expect(() => client.getRedLock(...members, {})).toThrow(TypeError);
    expect(() => lock.newCondition()).toThrow(TypeError);
  });
});
