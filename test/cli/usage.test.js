import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { describe, expect, test as plainTest } from 'vitest';
import { testCommand } from './fixtures.js';

const test = testCommand();
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

describe('durations', () => {
  // The command exports nothing, and a process for each spelling would be slow.
  const entryPoints = [fileURLToPath(new URL('../../src/cli/duration.ts', import.meta.url))];
  const { outputFiles } = buildSync({
    entryPoints,
    bundle: true,
    platform: 'node',
    loader: { '.lua': 'text' },
    write: false,
  });
  const module = {};
  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url));
  const { formatDuration, parseDuration } = module.exports;

  plainTest('are read as people type them', () => {
    const typed = { 0: 0, '500ms': 500, '30s': 30e3, '1.5m': 90e3, '2 H': 72e5, '1h30m': 54e5, '90 seconds': 90e3 };
    for (const [text, ms] of Object.entries(typed)) {
      expect(parseDuration(text, '--wait'), text).toBe(ms);
      expect(parseDuration(formatDuration(ms), '--wait'), text).toBe(ms);
    }
  });

  plainTest('are refused by name when ambiguous or malformed', () => {
    for (const text of ['30', '1M', '1h30']) {
      expect(() => parseDuration(text, '--wait')).toThrow(`--wait "${text}" is ambiguous`);
    }
    for (const text of ['', '-1s', '1,5s', '1s1h', '1mo', 'soon']) {
      expect(() => parseDuration(text, '--wait')).toThrow(`--wait "${text}" is not a duration`);
    }
  });
});

describe.concurrent('baton', () => {
  test('prints its version, and help whose options and exit codes are documented', async ({ baton }) => {
    expect((await baton('--version').ended).stdout).toBe(`${JSON.parse(read('package.json')).version}\n`);
    const { code, stdout } = await baton('run', '--help').ended;
    expect([code, stdout]).toEqual([0, expect.stringContaining('Examples:')]);
    const terms = stdout.match(/(?<=^ {2})(?:--[\w-]+|\d+)/gm);
    expect(terms).toEqual(expect.arrayContaining(['--wait', '75']));
    for (const term of terms) expect(read('docs/command.md')).toContain(`| \`${term}`);
  });

  test.for([
    ['run job df -h', 'Put -- before'],
    ['run job --wait -- true', '--wait needs a value'],
    ['run job --lease 5 -- true', '--lease "5" is ambiguous'],
    ['run job --read --permits 2 -- true', 'Choose one'],
    ['ls --force', 'Unknown option "--force"'],
    ['redis://:hunter2@127.0.0.1 ls', 'Unknown command'],
    ['inspect redis://:hunter2@127.0.0.1', '--url'],
    ['ls --password=hunter2', 'Unknown option "--password"'],
    ['ls --url redis://:hunter2/x@127.0.0.1', 'redis://user:password@host:port/db'],
  ])('refuses %s', async ([line, reason], { baton }) => {
    const result = await baton(...line.split(' ')).ended;
    expect(result).toEqual({ code: 64, stdout: '', stderr: expect.stringContaining(reason) });
    expect(result.stderr).not.toContain('hunter2');
  });

  test.for(['ls', 'doctor'])('%s does not print a wrong password', async (command, { baton, redis }) => {
    const url = redis.target.replace('//', '//nobody:hunter2@');
    const { code, stdout, stderr } = await baton(command, '--url', url).ended;
    expect([code, stdout + stderr]).toEqual([69, expect.stringContaining('WRONGPASS')]);
    expect(stdout + stderr).not.toContain('hunter2');
  });
});
