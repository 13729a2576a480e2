import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { startServer } from '../support/server.js';
import { REQUIRE_BANNER, run } from './run.js';

const { apps, tools } = inject('installed');
const NODE = process.execPath;

/** The server is new each time, so that no case relies on what an earlier one left there. */
async function runWithServer(cwd, command) {
  const { url, stop } = await startServer();
  return run(cwd, command, { env: { REDIS_URL: url }, timeout: 30_000 }).finally(stop);
}

describe.for(apps)('installed from $source beside ioredis $ioredis', ({ app, ioredis }) => {
  const inApp = (...command) => runWithServer(app, command);
  const baton = join(app, 'node_modules/.bin/baton');

  test('one copy of ioredis serves the application and Baton', async () => {
    const copies = JSON.parse(await inApp('npm', 'query', '#ioredis'));
    expect(copies.map(({ location, version }) => [location, Number.parseInt(version, 10)])).toEqual([
      ['node_modules/ioredis', ioredis],
    ]);
  });

  test('the package has the build and no sources or tests', async () => {
    const files = await readdir(join(app, 'node_modules/redis-baton'));
    expect(files.toSorted()).toEqual(['CHANGELOG.md', 'LICENSE', 'README.md', 'dist', 'docs', 'package.json']);
  });

  test('the serial-number job passes its checks', async () => {
    expect(await inApp(NODE, 'serial-numbers/main.js')).toMatch(/All checks passed\.\n$/);
  });

  test('the command holds a lock while its child runs, and passes on the exit code', async () => {
    const seen = await inApp(baton, 'run', 'deploy', '--', baton, 'inspect', 'deploy', '--json');
    expect(JSON.parse(seen)).toMatchObject({ name: 'deploy', holders: [{ pid: expect.any(Number) }] });
    await expect(inApp(baton, 'run', 'deploy', '--', NODE, '-e', 'process.exit(7)')).rejects.toMatchObject({
      exitCode: 7,
    });
  });

  test('the command knows its version', async () => {
    const { version } = JSON.parse(await readFile(join(app, 'node_modules/redis-baton/package.json'), 'utf8'));
    expect(await inApp(baton, '--version')).toContain(version);
  });

  test.for([
    ['import', ['import.mjs']],
    ['require', ['require.cjs']],
    ['require without require(esm)', ['--no-experimental-require-module', 'require.cjs']],
  ])('it works from %s', async ([, args]) => {
    expect(await inApp(NODE, ...args)).toBe('took turns\n');
  });

  test('import and require give one module, or without require(esm) the same names', async () => {
    expect(JSON.parse(await inApp(NODE, 'both.mjs')).shared).toBe(true);
    const { imported, required } = JSON.parse(await inApp(NODE, '--no-experimental-require-module', 'both.mjs'));
    expect(imported).toContain('createClient');
    expect(required).toEqual(imported);
  });

  test("it works in Jest's CommonJS mode", async () => {
    const jest = [join(tools, 'jest/bin/jest.js'), '--json', '--no-watchman', '--cacheDirectory', join(app, '.jest')];
    expect(JSON.parse(await inApp(NODE, ...jest))).toMatchObject({ success: true, numPassedTests: 2 });
  });

  test.for([
    ['import.mjs', 'esm'],
    ['import.mjs', 'cjs'],
    ['require.cjs', 'cjs'],
  ])('%s works as a minified %s bundle, away from node_modules', async ([entry, format]) => {
    const elsewhere = await mkdtemp(join(app, '../bundle-'));
    onTestFinished(() => rm(elsewhere, { recursive: true }));
    const outfile = join(elsewhere, format === 'esm' ? 'main.mjs' : 'main.cjs');
    const { warnings } = await build({
      absWorkingDir: app,
      entryPoints: [entry],
      outfile,
      format,
      bundle: true,
      minify: true,
      platform: 'node',
      banner: { js: format === 'esm' ? REQUIRE_BANNER : '' },
    });
    expect(warnings).toEqual([]);
    expect(await runWithServer(elsewhere, [NODE, outfile])).toBe('took turns\n');
  });
});
