// What the client owes Redis is tried again when a refusal or a replica outage has passed.
import { ConnectionError, ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { COMMAND_TIMEOUT, LONG } from '../support/faults.js';
import { allTypes, lockTypes, spinLock } from '../support/lock-types.js';
import { recordEvents } from '../support/observers.js';
import { startServer } from '../support/server.js';
import { startReplicated } from '../support/topologies/index.js';
import { test } from '../support/topologies/scene.js';
import { callsOf } from '../support/topologies/statistics.js';
import { failureOf, sleep, until, watch } from '../support/waiting.js';

const allowScripts = ({ admin }, allowed) => admin.acl('SETUSER', 'default', allowed ? '+@scripting' : '-@scripting');
const refusals = async ({ admin }) =>
  Number(/errorstat_NOPERM:count=(\d+)/.exec(await admin.info('errorstats'))?.[1] ?? 0);

describe.concurrent('a permission that is revoked and restored', () => {
  test('fails a release, which is then tried again with pauses', async ({ own, open }) => {
    const server = await own(startServer());
    const client = open(server.url);
    const holds = await Promise.all(allTypes.map((type) => type.open(client, type.title).lock(LONG)));
    await allowScripts(server, false);
    for (const error of await Promise.all(holds.map((hold) => failureOf(hold.release())))) {
      expect([error instanceof ConnectionError, error.transient]).toEqual([true, false]);
    }
    const before = await refusals(server);
    await sleep(1000);
    expect((await refusals(server)) - before).toSatisfy((calls) => calls > 0 && calls < 100);
    await allowScripts(server, true);
    await until(
      async () => !(await Promise.all(allTypes.map((type) => type.open(client, type.title).isLocked()))).includes(true),
    );
  });

  test('leaves no waiter behind', async ({ own, open }) => {
    const server = await own(startServer());
    const [client, other] = [open(server.url), open(server.url)];
    await other.getLock('a').lock(LONG);
    const waiter = failureOf(client.getLock('a').lock());
    const waiters = async () => (await other.inspect('a')).waiters.length;
    await until(waiters);
    await allowScripts(server, false);
    expect(await waiter).toBeInstanceOf(ConnectionError);
    await sleep(200);
    await allowScripts(server, true);
    await until(async () => (await waiters()) === 0, 3000);
  });

  test('costs no renewed hold', async ({ own, open }) => {
    const server = await own(startServer());
    const client = open(server.url, { watchdogTimeout: 3000 });
    const errors = recordEvents(client, 'error');
    const holds = await Promise.all(lockTypes.map((type) => type.open(client, type.title).lock()));
    await allowScripts(server, false);
    await until(() => errors.length >= holds.length);
    await allowScripts(server, true);
    await sleep(3000);
    expect(holds.filter((hold) => !hold.isValid())).toEqual([]);
  });

  test('does not hold up close()', async ({ own, open }) => {
    const server = await own(startServer());
    const client = open(server.url, { commandTimeout: LONG });
    const hold = await client.getLock('a').lock(LONG);
    await allowScripts(server, false);
    await failureOf(hold.release());
    await client.close({ grace: LONG });
    await allowScripts(server, true);
    const before = await callsOf(server, 'evalsha');
    await sleep(400);
    expect(await callsOf(server, 'evalsha')).toBe(before);
  });
});

describe.concurrent('a wait without limit', () => {
  const OPTIONS = { replicas: 1, commandTimeout: COMMAND_TIMEOUT };

  test('rides out a replica outage, for every type and for a re-entry', async ({ own, open }) => {
    const { primary, replicas } = await own(startReplicated());
    const client = open(primary.url, OPTIONS);
    const outer = client.getLock('outer');
    const hold = await outer.lock(LONG);
    replicas[0].freeze();
    const waits = allTypes.map((type) => watch(type.open(client, type.title).lock()));
    waits.push(watch(hold.run(() => outer.lock(2 * LONG))));
    expect(await failureOf(spinLock.open(client, 'bounded').tryLock(100))).toBeInstanceOf(ReplicationError);
    await sleep(1.5 * COMMAND_TIMEOUT);
    expect(waits.filter(({ settled }) => settled)).toEqual([]);
    replicas[0].thaw();
    for (const { done } of waits) expect((await done).isValid()).toBe(true);
  });

  test('ends where WAIT is not allowed', async ({ own, open }) => {
    const { primary } = await own(startReplicated());
    await primary.admin.acl('SETUSER', 'default', '-wait');
    const client = open(primary.url, OPTIONS);
    for (const type of allTypes) await expect(type.open(client, type.title).lock()).rejects.toThrow(ReplicationError);
  });
});
