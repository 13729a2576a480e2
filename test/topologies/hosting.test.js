import { readFileSync } from 'node:fs';
import { Cluster } from 'ioredis';
import { BatonError, ConnectionError, LockLostError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { recordEvents } from '../support/observers.js';
import { HOST, startServer } from '../support/server.js';
import { contests, expectKeptThenPassed, expectLocksWork, holdAndQueue, LONG } from '../support/topologies/contests.js';
import { startCluster, startReplicated, startSentinel } from '../support/topologies/index.js';
import { oneSlot, test } from '../support/topologies/scene.js';
import { hasShardChannels } from '../support/topologies/statistics.js';
import { abortOf, failureOf, until } from '../support/waiting.js';

const LOGIN = { username: 'baton', password: 'p@ss:w/rd' };
const CLUSTER_RULES = ['+cluster|slots', '+cluster|nodes', '+asking'];
const SHARD_CHANNEL_RULES = ['+ssubscribe', '+spublish'];

const withLogin = (url) => url.replace('//', `//${LOGIN.username}:${encodeURIComponent(LOGIN.password)}@`);

/** The rules that the deployment guide tells people to use, so that the guide cannot go stale. */
function documentedRules() {
  const guide = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
  const [, rules] = /ACL SETUSER \S+ (.*)/.exec(guide.replace(/\\\n/g, ' '));
  for (const rule of [...CLUSTER_RULES, ...SHARD_CHANNEL_RULES]) expect(guide).toContain(rule);
  return rules.split(/\s+/).filter((rule) => rule && !rule.startsWith('>'));
}

async function addUser(servers, moreRules = []) {
  const rules = [...documentedRules(), ...moreRules, `>${LOGIN.password}`];
  await Promise.all(servers.map(({ admin }) => admin.acl('SETUSER', LOGIN.username, ...rules)));
}

/** Expects that the user was connected, and never refused: a refusal could hide behind a fallback. */
async function expectNothingDenied(servers, { except = [] } = {}) {
  const replies = (...command) => Promise.all(servers.map(({ admin }) => admin.call(...command)));
  expect((await replies('CLIENT', 'LIST')).join('')).toContain(`user=${LOGIN.username}`);
  const denied = (await replies('ACL', 'LOG')).flat().map((entry) => entry[entry.indexOf('object') + 1]);
  expect(denied.filter((command) => !except.includes(command))).toEqual([]);
}

describe.concurrent('the documented ACL is enough', () => {
  test('on a primary with a replica, in any database, after the scripts are flushed', async ({ own, open }) => {
    const { servers, primary, replicas, target } = await own(startReplicated());
    await addUser(servers);
    const client = open(`${withLogin(target)}/2`, { commandTimeout: 1500 });
    const other = open({ host: HOST, port: primary.port, db: 2, ...LOGIN });
    const errors = recordEvents(client, 'error');
    await expectLocksWork(client, other, 'first');
    await primary.admin.script('FLUSH');
    await expectLocksWork(client, other, 'second');
    // Baton asks any server whether it is a Cluster node, and takes a refusal for a no.
    await expectNothingDenied(servers, { except: ['cluster', 'cluster|slots'] });
    expect(errors).toEqual([]);

    replicas[0].freeze();
    expect(await failureOf(client.getLock('third').tryLock())).toMatchObject({ code: 'REPLICATION' });
  });

  test('after a refused login and a flush of the scripts', async ({ own, open }) => {
    const server = await own(startServer({ args: ['--requirepass', 'of the default user'] }));
    await addUser([server]);
    let login = LOGIN;
    const client = open(server.url, { credentials: () => login });
    await client.getLock('held').lock();
    login = { ...LOGIN, password: 'stale' };
    await server.admin.client('KILL', 'USER', LOGIN.username);
    await until(async () => (await server.admin.acl('LOG')).flat().includes('auth'));
    login = LOGIN;
    await client.getLock('held').isLocked();
    await server.admin.script('FLUSH');
    expect(await client.getLock('job').tryLock()).toBe(true);
  });

  test('under Sentinels that have a password of their own', async ({ own, open }) => {
    const { servers, sentinels, target, url } = await own(startSentinel({ downAfter: 30_000 }));
    await addUser(servers);
    for (const { admin } of sentinels) await admin.acl('SETUSER', 'default', 'resetpass', '>other secret');
    const client = open(`${withLogin(url)}?sentinelPassword=other%20secret`);
    await expectLocksWork(client, open({ ...target, ...LOGIN, sentinelPassword: 'other secret' }), 'job');
    await expectNothingDenied(servers);

    const refused = open(`${withLogin(url)}?sentinelPassword=mistyped`, { commandTimeout: 2000 });
    const error = await failureOf(refused.getLock('job').tryLock());
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error.message).toMatch(/password/i);
    expect(error.message).not.toContain('mistyped');
  });

  test('on a Cluster, while a slot moves too', async ({ own, open }) => {
    const cluster = await own(startCluster({ nodeTimeout: 30_000 }));
    const { servers } = cluster;
    await addUser(servers, [...CLUSTER_RULES, ...((await hasShardChannels(servers[0])) ? SHARD_CHANNEL_RULES : [])]);
    const client = open(withLogin(cluster.target));
    const other = open(own(new Cluster([cluster.target], { redisOptions: LOGIN, lazyConnect: true })));
    await expectLocksWork(client, other, 'job');

    const { name, key } = oneSlot();
    const queued = await holdAndQueue(contests(client, other, name));
    await cluster.moveSlot(key, { during: ({ moveKeys }) => moveKeys().then(() => expectKeptThenPassed(queued)) });
    await expectNothingDenied(servers);
  });
});

describe.concurrent('applications that share a server', () => {
  test.for([
    ['keyPrefix', { keyPrefix: 'one:' }, { keyPrefix: 'two:' }],
    ['database', { db: 1 }, { db: 2 }],
  ])('are kept apart by %s', async ([, ...settings], { own, open }) => {
    const server = await own(startServer());
    const [one, two] = settings.map((setting) => () => open({ host: HOST, port: server.port, ...setting }));
    const bystanders = await holdAndQueue(contests(two(), two(), 'job'), LONG);
    await expectLocksWork(one(), one(), 'job');
    await expectKeptThenPassed(bystanders);
  });

  test('have every key and channel under their keyPrefix', async ({ own, open }) => {
    const server = await own(startServer());
    const client = open({ host: HOST, port: server.port, keyPrefix: 'app:' });
    const hold = await client.getLock('job').lock(LONG);
    const channels = () => server.admin.pubsub('CHANNELS');
    await until(async () => (await channels()).length > 0);
    expect(await server.admin.keys('*')).toEqual(['app:baton:{job}']);
    expect(await channels()).toEqual([expect.stringMatching(/^app:baton:/)]);

    await open(server.url, { prefix: 'app:baton:' }).getLock('job').forceUnlock();
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  });
});

describe.concurrent.each([
  ['removed', ['WAIT', 'INFO', 'CONFIG'].flatMap((command) => ['--rename-command', command, ''])],
  ['forbidden', ['--user', 'baton', 'on', `>${LOGIN.password}`, '~*', '&*', '+@all', '-wait', '-info', '-config']],
])('where WAIT, INFO and CONFIG are %s', (how, args) => {
  const urlOf = ({ url }) => (how === 'forbidden' ? withLogin(url) : url);
  const start = () => startServer({ args });

  test('the defaults work', async ({ own, open }) => {
    const url = urlOf(await own(start()));
    const client = open(url);
    const errors = recordEvents(client, 'error');
    await expectLocksWork(client, open(url), 'job');
    expect(errors).toEqual([]);
  });

  test('replicas: 1 fails, names WAIT and leaves no hold', async ({ own, open }) => {
    const url = urlOf(await own(start()));
    const error = await failureOf(open(url, { replicas: 1 }).getLock('job').lock());
    expect(error).toBeInstanceOf(BatonError);
    expect(error.message).toMatch(/\bWAIT\b/i);
    expect(await open(url).getLock('job').tryLock(5000)).toBe(true);
  });
});

test('the defaults work on a primary with a replica where only WAIT is removed', async ({ own, open }) => {
  const { target } = await own(startReplicated({ args: ['--rename-command', 'WAIT', ''] }));
  await expectLocksWork(open(target), open(target), 'job');
});
