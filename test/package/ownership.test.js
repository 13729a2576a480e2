// Ownership rests on promise hooks and async stacks, which runtimes, minifiers, test runners and libraries all touch.
// So the scenarios in app/ownership run in each such setting.
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { HOST, startServer } from '../support/server.js';
import { withHooks } from './app/ownership/with-hooks.js';
import { withoutHooks } from './app/ownership/without-hooks.js';
import { REQUIRE_BANNER, run } from './run.js';

const { apps, tools } = inject('installed');
const [{ app }] = apps;
const cwd = join(app, 'ownership');
const NODE = [process.execPath];
const NEWEST_LTS = [join(tools, '.bin/node')];
const BUN = [join(tools, '.bin/bun'), '--no-install'];
const DENO = [join(tools, 'deno/deno'), 'run', `--allow-net=${HOST}`, '--allow-env', '--allow-read', '--allow-sys'];
const VITEST = fileURLToPath(new URL('../../node_modules/vitest/vitest.mjs', import.meta.url));
// Bun and Deno keep their caches beside the application, and do not call home.
const CONTAINED = {
  BUN_RUNTIME_TRANSPILER_CACHE_PATH: join(app, '.bun'),
  DO_NOT_TRACK: '1',
  DENO_DIR: join(app, '.deno'),
  DENO_NO_UPDATE_CHECK: '1',
};

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

const output = (command, env) =>
  run(cwd, command, { env: { REDIS_URL: server.url, NODE_PATH: tools, ...CONTAINED, ...env }, timeout: 60_000 });
const outcomes = async (command, env) => JSON.parse(await output(command, env));
const allOk = (scenarios, ...more) =>
  Object.fromEntries([...Object.keys(scenarios), ...more].map((key) => [key, 'ok']));

async function bundle(entry, outfile, options) {
  await build({ absWorkingDir: cwd, entryPoints: [entry], outfile, bundle: true, platform: 'node', ...options });
  return outfile;
}

describe('runtimes', () => {
  test.for([
    ['Node', NODE],
    ['the newest LTS', NEWEST_LTS],
    ['Bun', BUN],
    ['Deno', DENO],
  ])("%s runs the README's example", async ([, runtime]) => {
    const requests = [];
    const shop = createServer(async ({ method, url }, response) => {
      requests.push({ method, url, locks: (await server.admin.keys('*order:42*')).length });
      response.end();
    }).listen(0, HOST);
    onTestFinished(() => shop.close());
    await once(shop, 'listening');

    const readme = await readFile(join(app, 'node_modules/redis-baton/README.md'), 'utf8');
    const local = { redis: server.url, https: `http://${HOST}:${shop.address().port}` };
    const example = /```ts\n(.*?)```/s.exec(readme)[1].replaceAll(/(\w+):\/\/[^/']+/g, (_, scheme) => local[scheme]);
    await writeFile(join(cwd, 'readme.js'), example);

    expect(await output([...runtime, 'readme.js'])).toBe('mine\n');
    expect(requests).toEqual([{ method: 'POST', url: '/orders/42/ship', locks: 1 }]);
    expect(await server.admin.keys('*order:42*')).toEqual([]);
  });

  test.for([
    ['Node', NODE],
    ['the newest LTS', NEWEST_LTS],
    ['Deno', DENO],
  ])('%s keeps every rule', async ([, runtime]) => {
    expect(await outcomes([...runtime, 'main.js'])).toEqual(allOk(withHooks));
  });

  test.for([
    ['Bun', BUN],
    ['Node with hooks that throw', [...NODE, '--require', './preload/broken-hooks.cjs']],
    ['the newest LTS with hooks that throw', [...NEWEST_LTS, '--require', './preload/broken-hooks.cjs']],
    ['Deno with hooks that throw', [...DENO, '--preload', './preload/broken-hooks.cjs']],
  ])('%s keeps the rules that need no promise hooks', async ([, runtime]) => {
    expect(await outcomes([...runtime, 'main-without-hooks.js'])).toEqual(allOk(withoutHooks));
  });
});

describe('minified bundles', () => {
  test("esbuild's, of the ES module build", async () => {
    const file = await bundle('main.js', 'esbuild.mjs', {
      minify: true,
      format: 'esm',
      banner: { js: REQUIRE_BANNER },
    });
    expect(await outcomes([...NODE, file])).toEqual(allOk(withHooks));
  });

  test("esbuild's, of the CommonJS build", async () => {
    const alias = { 'redis-baton': join(app, 'node_modules/redis-baton/dist/cjs/index.js') };
    const file = await bundle('main.js', 'esbuild.cjs', { minify: true, format: 'cjs', alias });
    expect(await outcomes([...NODE, file])).toEqual(allOk(withHooks));
  });

  test("terser's, which also inlines functions", async () => {
    const file = await bundle('main.js', 'terser.mjs', { format: 'esm', external: ['ioredis'] });
    await output([...NODE, join(tools, 'terser/bin/terser'), file, '--module', '--compress', '--mangle', '-o', file]);
    expect(await outcomes([...NODE, file])).toEqual(allOk(withHooks));
  });
});

describe('test runners', () => {
  const count = Object.keys(withHooks).length;

  test('Jest', async () => {
    const file = await bundle('under-globals.js', 'under-jest.cjs', { format: 'cjs', packages: 'external' });
    const jest = [join(tools, 'jest/bin/jest.js'), '--json', '--no-watchman', '--cacheDirectory', join(app, '.jest')];
    expect(await outcomes([...NODE, ...jest, '--testRegex', file])).toMatchObject({ numPassedTests: count });
  });

  test('Vitest', async () => {
    const config = { test: { globals: true, include: ['under-globals.js'] } };
    await writeFile(join(cwd, 'vitest.config.js'), `export default ${JSON.stringify(config)};`);
    expect(await outcomes([...NODE, VITEST, 'run', '--reporter=json'])).toMatchObject({ numPassedTests: count });
  });

  test('node:test', async () => {
    const report = await output([...NODE, '--test', '--test-reporter=tap', 'under-node-test.js']);
    expect(report).toContain(`# pass ${count}\n`);
  });
});

// Node 20 builds AsyncLocalStorage on promise hooks, and the newest LTS does not.
describe.for([
  ['Node', NODE],
  ['the newest LTS', NEWEST_LTS],
])('on %s', ([, node]) => {
  test("beside OpenTelemetry's context manager", async () => {
    expect(await outcomes([...node, 'main-traced.js'])).toEqual(allOk(withHooks, 'each holder sees its own context'));
  });

  test('with Bluebird as the global Promise', async () => {
    expect(await outcomes([...node, '--require', './preload/bluebird.cjs', 'main.js'])).toEqual(allOk(withHooks));
  });

  test.for([
    ['no source maps', [], 'mapped\\.cjs:'],
    ['--enable-source-maps', ['--enable-source-maps'], 'main-with-stacks\\.js:'],
    ['source-map-support', ['--require', 'source-map-support/register'], 'main-with-stacks\\.js:'],
    ['a stackTraceLimit of 0', ['--stack-trace-limit=0'], '^Error: here$'],
  ])('with %s, and stack traces stay as they were', async ([, flags, topOfStack]) => {
    const options = { format: 'cjs', minify: true, sourcemap: true, external: ['ioredis'] };
    const file = await bundle('main-with-stacks.js', 'mapped.cjs', options);
    expect(await outcomes([...node, ...flags, file], { TOP_OF_STACK: topOfStack })).toEqual(
      allOk(withHooks, 'stack traces are the same inside a nested hold'),
    );
  });
});
