// Hosted services that cannot be run here. Each is modelled, in front of real servers, on what its documentation or
// its users say. docs/deployment.md lists them.
import { ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { batonAt } from '../cli/baton.js';
import { startProxy } from '../support/proxy.js';
import { encodeCommand } from '../support/resp.js';
import { startServer } from '../support/server.js';
import { startShardingProxy } from '../support/sharding-proxy.js';
import { contests, expectBothCanLock, expectLocksWork } from '../support/topologies/contests.js';
import { startCluster, startReplicated } from '../support/topologies/index.js';
import { behindFronts } from '../support/topologies/nat.js';
import { test } from '../support/topologies/scene.js';
import { hasShardChannels } from '../support/topologies/statistics.js';
import { failureOf, inParallel, until } from '../support/waiting.js';

describe.concurrent('a host', () => {
  test('whose INFO says nothing of replicas, as Upstash, has its grants confirmed', async ({
    own,
    open,
    onTestFinished,
  }) => {
    const { primary, replicas } = await own(startReplicated());
    const front = await own(startProxy(primary.port));
    front.onCommand(([name], link) => {
      if (name === 'INFO') link.substitute = encodeCommand(['INFO', 'server']);
    });
    const client = open(front.url, { commandTimeout: 1000 });
    await expectBothCanLock(contests(client, open(front.url), 'job'));
    const { stdout } = await batonAt(front.url, { onTestFinished })('doctor').ended;
    expect(stdout).toMatch(/ok +replicas +replicas not listed, 1 must confirm/);
    expect(stdout).toMatch(/warn +eviction/);

    replicas[0].freeze();
    expect(await failureOf(client.getLock('job').tryLock())).toBeInstanceOf(ReplicationError);
    expect(await client.getLock('job').tryLock(15_000)).toBe(true);
  });

  test('that routes a script by its first key, as Envoy, never has two holders', async ({ own, open }) => {
    const servers = await inParallel(3, () => own(startServer()));
    const proxy = await own(startShardingProxy(servers));
    const [client, other] = [1, 2].map(() => open(proxy.url, { replicas: 0 }));
    const names = Array.from({ length: 30 }, (_, index) => `job ${index}`);
    await Promise.all(names.map((name) => client.getLock(name).lock()));
    await client.getMultiLock('a', 'b', 'c').lock();

    for (const name of [...names, 'a', 'b', 'c']) {
      expect(await other.getLock(name).tryLock()).toBe(false);
      expect(await proxy.shardOf(`baton:{${name}}`).admin.exists(`baton:{${name}}`)).toBe(1);
    }
    await expectBothCanLock(contests(client, other, 'every type'));
  });

  test('without SCRIPT works, also after it has forgotten the script', async ({ own, open }) => {
    const server = await own(startServer({ args: ['--rename-command', 'SCRIPT', 'HIDDEN'] }));
    const [client, other] = [open(server.url), open(server.url)];
    await expectLocksWork(client, other, 'first');
    await server.admin.call('HIDDEN', 'FLUSH');
    await expectLocksWork(client, other, 'second');
  });

  test('whose scripts may not tell the time or publish, as ElastiCache Serverless, hands over by message', async ({
    own,
    open,
    skip,
  }) => {
    const { servers } = await own(startCluster({ replicas: 0, nodeTimeout: 30_000 }));
    // The clock is read with PEXPIRETIME, which came with sharded pub/sub.
    if (!(await hasShardChannels(servers[0]))) skip();
    const rules = ['on', '>secret', '~*', '&*', '+@all', '-time', '-wait', '-publish', '-spublish'];
    for (const { admin } of servers) await admin.acl('SETUSER', 'app', ...rules);
    const { fronts, addresses, natMap } = await behindFronts(servers, (port) => own(startProxy(port)));
    for (const front of fronts) {
      front.onCommand(([name, ...words], link) => {
        if (name !== 'PUBLISH') return;
        servers[0].admin.publish(...words);
        link.substitute = encodeCommand(['PING']);
      });
    }
    const connect = () => open({ ...addresses[0], natMap, username: 'app', password: 'secret' }, { replicas: 0 });
    // It includes forcing a fixed hold open, of which only a message can tell.
    await expectLocksWork(connect(), connect(), 'job');
  });
});

test('a client warns once where replicas cannot confirm, unless it was told not to ask them', async ({
  own,
  open,
  onTestFinished,
}) => {
  const { target } = await own(startReplicated({ args: ['--rename-command', 'WAIT', ''] }));
  const front = await own(startProxy(Number(new URL(target).port)));
  const warnings = [];
  const record = ({ name, message }) => name === 'BatonWarning' && /WAIT/.test(message) && warnings.push(message);
  process.on('warning', record);
  onTestFinished(() => process.off('warning', record));

  await open(front.url, { replicas: 0 }).getLock('quiet').lock();
  const client = open(front.url);
  await client.getLock('first').lock();
  await until(() => warnings.length > 0);
  front.cut();
  await client.getLock('second').lock();
  expect(warnings).toEqual([expect.stringContaining('two holders')]);
});
