import { describe, expect } from 'vitest';
import { startServer } from '../support/server.js';
import { until } from '../support/waiting.js';
import { testCommand } from './fixtures.js';

const test = testCommand();
/** Runs until it reads a line. */
const PATIENT = ['sh', '-c', 'echo ready; read line'];
const node = (script) => [process.execPath, '-e', `${script}; console.log('ready'); setTimeout(() => {}, 20000)`];
/** A shell that dies of any signal, and leaves its child at work. */
const underShell = (argv) => ['sh', '-c', '"$@"; echo unreachable', 'sh', ...argv];
const noTerminal = process.platform !== 'linux';

describe('baton run', () => {
  test('passes arguments, streams and the exit code through, with no shell', async ({ baton, name, client }) => {
    const run = baton('run', name, '--', 'sh', '-c', 'cat; echo "$@" >&2; exit 7', 'sh', '$HOME;*', '--help');
    run.child.stdin.end('in');
    expect(await run.ended).toEqual({ code: 7, stdout: 'in', stderr: '$HOME;* --help\n' });
    expect(await client.getLock(name).isLocked()).toBe(false);
  });

  test('releases when the command cannot start', async ({ baton, name, client }) => {
    expect(await baton('run', name, '--', 'echo hi').ended).toMatchObject({
      code: 127,
      stderr: expect.stringContaining('No shell'),
    });
    expect((await baton('run', name, '--wait', '0', '--', import.meta.filename).ended).code).toBe(126);
    expect(await client.getLock(name).isLocked()).toBe(false);
  });

  test('renews past --lease, and a rival gives up naming the holder', async ({ baton, name, client }) => {
    const run = baton('run', name, '--lease', '1s', '--fair', '--', ...PATIENT);
    await run.prints('ready');
    const rival = await baton('run', name, '--wait', '1.1s', '--', 'echo', 'ran').ended;
    expect(rival).toMatchObject({ code: 75, stdout: '' });
    expect(rival.stderr).toMatch(new RegExp(`^baton: .* by baton run sh \\(.*:${run.child.pid}\\). Gave up .*\n$`));
    expect(await client.getLock(name).remainTimeToLive()).toBeLessThanOrEqual(1000);
    run.child.stdin.end('\n');
    expect((await run.ended).code).toBe(0);
  });

  test.for([
    [['--read'], { type: 'lock', holders: [{ mode: 'read' }, { mode: 'read' }] }],
    [['--permits', '2'], { type: 'semaphore', permits: 2, holders: [{ permits: 1 }, { permits: 1 }] }],
  ])('shares with %j', async ([flags, expected], { baton, name, client }) => {
    const runs = [1, 2].map(() => baton('run', name, ...flags, '--', ...PATIENT));
    await Promise.all(runs.map((run) => run.prints('ready')));
    expect(await client.inspect(name)).toMatchObject(expected);
  });

  test('leaves the queue on a signal, without a word or a start', async ({ baton, name, client }) => {
    await client.getLock(name).lock();
    const run = baton('run', name, '--', 'echo', 'ran');
    await until(async () => (await client.inspect(name)).waiters.length === 1);
    run.child.kill('SIGINT');
    expect(await run.ended).toEqual({ code: 'SIGINT', stdout: '', stderr: '' });
    expect((await client.inspect(name)).waiters).toEqual([]);
  });

  test("relays a signal once, and holds on until the command's children end", async ({ baton, name, client }) => {
    const slow = node(
      `process.on('SIGTERM', () => console.log('term')); process.stdin.on('data', () => process.exit())`,
    );
    const run = baton('run', name, '--', ...underShell(slow));
    await run.prints('ready');
    run.child.kill('SIGTERM');
    await run.prints('term');
    expect(await client.getLock(name).tryLock(300)).toBe(false);
    run.child.stdin.write('\n');
    expect(await run.ended).toMatchObject({ code: 143, stdout: 'ready\nterm\n' });
    expect(await client.getLock(name).isLocked()).toBe(false);
  });

  // `ended` waits for the end of stdout, and so for every process that inherited it.
  const STUBBORN = node(`process.on('SIGTERM', () => console.log('term')); setTimeout(console.log, 9000, 'survived')`);

  test('stops the command and its children when the lock is lost', async ({ baton, name, client }) => {
    const run = baton('run', name, '--kill-after', '300ms', '--', ...underShell(STUBBORN));
    await run.prints('ready');
    await client.getLock(name).forceUnlock();
    expect(await run.ended).toEqual({ code: 76, stdout: 'ready\nterm\n', stderr: expect.stringContaining('Lost') });
  });

  test('stops the command when Redis is gone for a whole lease', async ({ baton, name, onTestFinished }) => {
    const server = await startServer();
    onTestFinished(() => server.stop());
    const run = baton('run', name, '--url', server.url, '--lease', '600ms', '--', ...PATIENT);
    await run.prints('ready');
    await server.kill();
    const late = baton('run', name, '--url', server.url, '--', 'echo', 'ran');
    expect((await run.ended).code).toBe(76);
    expect(await late.ended).toMatchObject({ code: 69, stdout: '' });
  });

  test('takes the command with it when it is killed outright', async ({ baton, name }) => {
    const run = baton('run', name, '--kill-after', '300ms', '--', ...underShell(STUBBORN));
    await run.prints('ready');
    run.child.kill('SIGKILL');
    expect((await run.ended).stdout).toBe('ready\nterm\n');
  });

  test.skipIf(noTerminal)(
    'on a terminal, names the holder and delivers Ctrl-C once',
    async ({ baton, name, connect }) => {
      const hold = await connect({ label: 'billing' }).getLock(name).lock();
      const counting = node(`fs.openSync('/dev/tty'); let count = 0;
      process.on('SIGINT', () => { count++; setTimeout(() => process.exit(10 + count), 300); })`);
      const run = baton.onTerminal('run', name, '--', ...counting);
      await run.prints('by billing');
      await hold.release();
      await run.prints('ready');
      run.child.stdin.write('\x03');
      expect((await run.ended).code).toBe(11);
    },
  );

  test.skipIf(noTerminal)("on a terminal, stops the command's children too", async ({ baton, name, client }) => {
    const run = baton.onTerminal('run', name, '--kill-after', '300ms', '--', ...underShell(STUBBORN));
    await run.prints('ready');
    await client.getLock(name).forceUnlock();
    expect(await run.ended).toMatchObject({ code: 76, stdout: expect.stringMatching(/term\r\n$/) });
  });
});
