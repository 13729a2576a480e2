import { describe, expect } from 'vitest';
import { abortOf, until } from '../support/waiting.js';
import { testCommand } from './fixtures.js';

const test = testCommand();

describe('baton ls and inspect', () => {
  test('list by name in aligned columns, with control characters escaped', async ({ baton, connect }) => {
    const client = connect({ prefix: 'shop:', label: 'web\x1b[2J' });
    await client.getLock('a\n\u009b').lock();
    await client.getSemaphore('pool', 5).acquire(2);
    await client.getCountDownLatch('門').trySetCount(3);

    const lines = (await baton('ls', '--prefix', 'shop:').ended).stdout.split('\n');
    expect(lines).toEqual([
      expect.stringMatching(/^NAME {11}TYPE {21}HOLDER +HELD FOR +TIME LEFT +WAITERS$/),
      expect.stringMatching(/^a\\u000a\\u009b {2}lock {21}web\\u001b\[2J \(/),
      expect.stringMatching(/^pool {11}semaphore \(2 of 5 held\) {2}web/),
      expect.stringMatching(/^門 {13}latch \(count 3\) +- +- +- +0$/),
      '',
    ]);
    const { stdout } = await baton('ls', 'a*', '--prefix', 'shop:', '--json').ended;
    expect(stdout).not.toContain('\u009b');
    expect(JSON.parse(stdout)).toMatchObject([{ name: 'a\n\u009b', holders: [{ pid: process.pid }] }]);
  });

  test('show the holder, its token and the queue', async ({ baton, name, connect, client }) => {
    const { token } = await connect({ label: 'first' }).getFencedLock(name).lock();
    connect({ label: 'second' })
      .getLock(name)
      .lock()
      .catch(() => {});
    await until(async () => (await client.inspect(name)).waiters.length === 1);
    const { stdout } = await baton('inspect', name).ended;
    expect(stdout).toMatch(new RegExp(`^first +\\S+:${process.pid} +exclusive .* ${token}$`, 'm'));
    expect(stdout).toMatch(/^1 +second /m);
  });

  test('watch until the reader goes, which is no failure', async ({ baton, name, client }) => {
    const watch = baton('inspect', name, '--watch', '--json');
    await watch.prints('"free"');
    await client.getLock(name).lock();
    await watch.prints('"exclusive"');
    watch.child.stdout.destroy();
    expect(await watch.ended).toMatchObject({ code: 0, stderr: '' });
  });
});

describe('baton unlock', () => {
  test('needs --force, and spares the reader who is next', async ({ baton, name, connect, client }) => {
    const writer = await connect({ label: 'stuck' }).getLock(name).lock();
    const reading = client.getReadWriteLock(name).readLock().lock();
    expect(await baton('unlock', name).ended).toMatchObject({ code: 64, stderr: expect.stringContaining('stuck') });
    expect(writer.isValid()).toBe(true);

    expect((await baton('unlock', name, '--force').ended).stdout).toMatch(/^Evicted stuck \(.*\n$/);
    await abortOf(writer.signal);
    const reader = await reading;
    expect((await client.inspect(name)).holders).toMatchObject([{ mode: 'read' }]);

    await connect().getReadWriteLock(name).readLock().lock();
    expect((await baton('unlock', name, '--force').ended).stdout).toMatch(/^(Evicted .*\n){2}$/);
    await abortOf(reader.signal);
    expect(await baton('unlock', name, '--force').ended).toMatchObject({
      code: 0,
      stdout: `Nobody holds "${name}".\n`,
    });
  });

  test('frees a lock whose writer also reads', async ({ baton, name, client }) => {
    const pair = client.getReadWriteLock(name);
    await pair.writeLock().lock();
    await pair.readLock().lock();
    expect((await baton('unlock', name, '--force').ended).stdout).toContain('Evicted');
    expect((await client.inspect(name)).type).toBe('free');
  });

  test('says that it cannot unlock a semaphore', async ({ baton, name, client }) => {
    await client.getSemaphore(name, 2).acquire();
    const { code, stderr } = await baton('unlock', name, '--force').ended;
    expect([code, stderr]).toEqual([65, expect.stringContaining('is a semaphore, which cannot be unlocked')]);
  });

  test('reaches shared locks with --redisson', async ({ baton, name, connect, redis }) => {
    await connect({ redisson: true }).getLock(name).lock();
    expect((await baton('unlock', name, '--force', '--redisson').ended).stdout).toContain('Evicted');
    expect(await redis.server.admin.exists(name)).toBe(0);
  });
});
