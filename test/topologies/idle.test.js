// A client that holds and awaits nothing, and the work that a client does in the background.
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { recordEvents } from '../support/observers.js';
import { startProxy } from '../support/proxy.js';
import { HOST, startServer } from '../support/server.js';
import { contests, expectLocksWork, expectMessagesArrive } from '../support/topologies/contests.js';
import { startCluster, startReplicated } from '../support/topologies/index.js';
import { eventually, inSync } from '../support/topologies/members.js';
import { behindFronts } from '../support/topologies/nat.js';
import { test } from '../support/topologies/scene.js';
import { failureOf, sleep, until } from '../support/waiting.js';

/** The promise is about this time, so there is no condition to wait for. */
const QUIET_AFTER = 10_000;

async function idleClient({ own, open }, servers, options) {
  const { fronts, addresses, natMap } = await behindFronts(servers, (port) => own(startProxy(port)));
  const target = { ...addresses[0], natMap };
  const client = open(target, options);
  const errors = recordEvents(client, 'error');
  await client.getMultiLock('a', 'b', 'c').withLock(() => {});
  await sleep(QUIET_AFTER);
  const sum = (count) => fronts.reduce((total, front) => total + count(front), 0);
  return { client, target, errors, fronts, traffic: () => sum((front) => front.commands() + front.connections()) };
}

describe.concurrent('an idle client', { timeout: 60_000 }, () => {
  test.for([
    ['a primary with a replica', () => startReplicated()],
    ['a Cluster', () => startCluster({ replicas: 0, nodeTimeout: 30_000 })],
  ])('sends nothing to %s, even when its connections are closed', async ([, start], { own, open }) => {
    const { servers } = await own(start());
    const { client, target, errors, fronts, traffic } = await idleClient({ own, open }, servers);
    const before = traffic();
    await sleep(1500);
    for (const front of fronts) front.cut();
    await sleep(1500);
    expect(traffic()).toBe(before);

    await expectLocksWork(client, open(target), 'job');
    expect(errors).toEqual([]);
  });

  test('gets its next lock in one round trip', async ({ own, open }) => {
    const { client, fronts } = await idleClient({ own, open }, [await own(startServer())]);
    // Were anything awaited first, the script would never be sent.
    for (const link of fronts[0].links()) link.replies.hold();
    const sent = fronts[0].onNext(([name]) => name === 'EVALSHA');
    const attempt = client.getLock('job').tryLock();
    await sent;
    expect(fronts[0].connections()).toBe(2);
    for (const link of fronts[0].links()) link.replies.deliver();
    expect(await attempt).toBe(true);
  });

  test('gets it on a new connection if a NAT has forgotten the old one', async ({ own, open }) => {
    const server = await own(startServer());
    const { client, errors, fronts } = await idleClient({ own, open }, [server]);
    for (const link of fronts[0].links()) link.swallow();
    expect(await client.getLock('job').tryLock()).toBe(true);
    await expectMessagesArrive(contests(client, open(server.url), 'job'));
    expect(errors).toEqual([]);
  });

  test('gets nothing from a primary whose replica came and was promoted meanwhile', async ({ own, open }) => {
    const { primary, target } = await own(startReplicated({ replicas: 0 }));
    const { client } = await idleClient({ own, open }, [primary]);
    const replica = await own(startServer());
    await replica.admin.replicaof(HOST, primary.port);
    await eventually(() => inSync(primary, [replica]));
    await open(target).getLock('of an active client').lock();
    await replica.admin.replicaof('NO', 'ONE');
    await until(async () => /connected_slaves:0/.test(await primary.admin.info()));
    expect(await failureOf(client.getLock('job').tryLock())).toBeInstanceOf(ReplicationError);
  });

  test('has its next grant confirmed by a replica that came meanwhile', async ({ own, open }) => {
    const { primary } = await own(startReplicated({ replicas: 0 }));
    const { client } = await idleClient({ own, open }, [primary], { commandTimeout: 1000 });
    const replica = await own(startServer());
    await replica.admin.replicaof(HOST, primary.port);
    await eventually(() => inSync(primary, [replica]));
    replica.freeze();
    expect(await failureOf(client.getLock('job').tryLock())).toBeInstanceOf(ReplicationError);
  });
});

test.concurrent("background commands are sent outside the first caller's context", async ({ own, open }) => {
  const server = await own(startServer());
  const front = await own(startProxy(server.port));
  const request = new AsyncLocalStorage();
  const contexts = [];
  // What OpenTelemetry's instrumentation of ioredis would take for a command's parent.
  const record = ({ serverPort }) => serverPort === front.port && contexts.push(request.getStore());
  const client = open(front.url, { watchdogTimeout: 1500 });
  await request.run('the first request', () => client.getLock('job').lock());

  subscribe('tracing:ioredis:command:start', record);
  own({ stop: () => unsubscribe('tracing:ioredis:command:start', record) });
  await until(() => contexts.length > 8);
  front.cut();
  await until(() => contexts.length > 25);
  expect(new Set(contexts)).toEqual(new Set([undefined]));
  request.disable();
});
