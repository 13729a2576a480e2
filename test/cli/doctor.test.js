import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { startCluster, startSentinel } from '../support/topologies/index.js';
import { until } from '../support/waiting.js';
import { batonAt } from './baton.js';

function aclIn(page) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return /^ACL SETUSER baton on >password (.*)/m.exec(text)[1].split(' ');
}

/** `acl` is added to the minimal ACL of `page`. */
async function examine(context, { args, acl, page = 'deployment.md', flags = [] }) {
  const server = await startServer({ args });
  context.onTestFinished(() => server.stop());
  if (acl) await server.admin.acl('SETUSER', 'ops', 'on', '>secret', ...aclIn(page), ...acl);
  const url = acl ? server.url.replace('//', '//ops:secret@') : server.url;
  const { code, stdout } = await batonAt(url, context)('doctor', '--json', ...flags).ended;
  const findings = JSON.parse(stdout);
  for (const { status, fix } of findings) expect(Boolean(fix)).toBe(status !== 'ok');
  return { code, ...Object.fromEntries(findings.map(({ check, status }) => [check, status])) };
}

const KEEPS_A_LOG = ['--appendonly', 'yes', '--appendfsync'];

describe.concurrent('baton doctor', () => {
  test('passes a server that is fit', async (context) => {
    expect(await examine(context, { args: [...KEEPS_A_LOG, 'always'], acl: ['+config'] })).toEqual({
      code: 0,
      version: 'ok',
      eviction: 'ok',
      persistence: 'ok',
      replicas: 'ok',
      permissions: 'ok',
      'pub/sub': 'ok',
      latency: expect.stringMatching(/ok|warn/),
    });
  });

  const cache = ['--maxmemory', '100mb', '--maxmemory-policy', 'volatile-lru'];
  test.for([
    ['a cache', { args: cache }, { code: 1, eviction: 'fail', persistence: 'warn' }],
    ['a log that is synced once a second', { args: [...KEEPS_A_LOG, 'everysec'] }, { code: 0, persistence: 'warn' }],
    ['a log whose syncing it may not see', { args: [...KEEPS_A_LOG, 'always'], acl: [] }, { persistence: 'warn' }],
    ['no WAIT', { acl: ['-wait'] }, { code: 0, replicas: 'warn' }],
    ['no SUBSCRIBE', { acl: ['-subscribe'] }, { code: 0, 'pub/sub': 'warn' }],
    [
      'no INFO or SCAN',
      { acl: ['-info', '-scan'] },
      { code: 0, settings: 'warn', replicas: 'warn', permissions: 'warn' },
    ],
    ['no channels', { acl: ['resetchannels'] }, { code: 1, permissions: 'fail' }],
    ['no scripts', { acl: ['-evalsha'] }, { code: 1, permissions: 'fail' }],
    [
      'Redisson mode',
      { acl: [], page: 'redisson.md', flags: ['--redisson'] },
      { code: 0, permissions: 'ok', 'pub/sub': 'ok' },
    ],
  ])('judges %s', async ([, setup, expected], context) => {
    expect(await examine(context, setup)).toMatchObject(expected);
  });
});

describe.concurrent('the command', () => {
  test('warns when most of the Sentinels are dead', async (context) => {
    const { url, sentinels, stop } = await startSentinel({ downAfter: 30_000 });
    context.onTestFinished(stop);
    for (const sentinel of sentinels.slice(1)) await sentinel.kill();
    await until(
      async () => /warn +replicas.*\n.*No majority/.test((await batonAt(url, context)('doctor').ended).stdout),
      20_000,
    );
  });

  test.for([
    ['Sentinel', () => startSentinel({ downAfter: 30_000 }), 1],
    ['a Cluster', () => startCluster({ replicas: 0, nodeTimeout: 30_000 }), 3],
  ])('works on %s', async ([, start, primaries], context) => {
    const group = await start();
    context.onTestFinished(() => group.stop());
    const baton = batonAt(group.url ?? group.target, context);
    await baton('run', 'job', '--', 'sh', '-c', 'echo ready; read line').prints('ready');
    const [listing, report] = await Promise.all([baton('ls').ended, baton('doctor').ended]);
    expect(listing.stdout).toMatch(/^job +lock +baton run sh/m);
    expect(report).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +pub\/sub/) });
    expect(report.stdout.match(/^Primary /gm)).toHaveLength(primaries);
  });
});
