// Runs the suite on each supported server and Node version, which it fetches into .cache/.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, readFile, rm, symlink } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';

const USAGE = `Usage: npm run test:matrix -- [--all] [--list] [filter...] [-- vitest arguments]

  --all    Every pair of server and Node, not just enough runs to cover each once
  --list   Name the runs and stop
  filter   Only the runs whose name has all of these words: redis-6.2, valkey, node-26, ioredis-5`;

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const CACHE = join(ROOT, '.cache', 'matrix');

const SERVERS = {
  'redis-6.2': { spec: 'redis-server=6.2', program: 'redis-server' },
  'redis-7': { spec: 'redis-server=7', program: 'redis-server' },
  'redis-8': { spec: 'redis-server=8', program: 'redis-server' },
  valkey: { spec: 'valkey-server', program: 'valkey-server' },
};
const NODES = { 'node-20': 'node@20', 'node-26': 'node@26' };

const exec = promisify(execFile);

function plan(all) {
  const nodes = Object.keys(NODES);
  const runs = Object.keys(SERVERS).flatMap((server, index) =>
    (all ? nodes : [nodes[index % nodes.length]]).map((node) => ({ server, node, ioredis: 'ioredis-6' })),
  );
  return [...runs, { server: 'redis-8', node: 'node-20', ioredis: 'ioredis-5' }];
}

const nameOf = ({ server, node, ioredis }) => `${server} ${node} ${ioredis}`;

/** Resolves to `program` in the cache entry `name`, after `install(dir)` if it does not run yet. */
async function cached(name, program, install) {
  const dir = join(CACHE, name);
  const path = join(dir, program);
  const probe = async () => ({ path, version: /\d+\.\d+\.\d+/.exec((await exec(path, ['--version'])).stdout)[0] });
  return probe().catch(async () => {
    console.error(`Fetching ${name}`);
    await rm(dir, { recursive: true, force: true });
    await install(dir);
    return probe();
  });
}

function fetchServer(name) {
  const { spec, program } = SERVERS[name];
  return cached(name, join('bin', program), async (dir) => {
    const args = ['create', '--yes', '--quiet', '--prefix', dir, '--override-channels', '--channel', 'conda-forge'];
    const env = { ...process.env, MAMBA_ROOT_PREFIX: join(CACHE, 'mamba') };
    await exec('micromamba', [...args, spec], { env }).catch((error) => {
      throw error.code === 'ENOENT' ? new Error('Put micromamba on PATH: it fetches the servers.') : error;
    });
  });
}

function fetchNode(name) {
  return cached(name, 'node_modules/node/bin/node', async (dir) => {
    await mkdir(dir);
    await exec('npm', ['install', '--prefix', dir, '--no-audit', '--no-fund', NODES[name]], { cwd: dir });
  });
}

/** A copy of the project in which `ioredis` is version 5, for Baton and the tests alike. */
async function copyOnIoredis5() {
  const copy = join(CACHE, 'ioredis-5');
  await rm(copy, { recursive: true, force: true });
  await mkdir(join(copy, 'node_modules'), { recursive: true });
  for (const entry of await readdir(ROOT)) {
    if (entry.startsWith('.') || entry === 'node_modules') continue;
    await cp(join(ROOT, entry), join(copy, entry), { recursive: true, verbatimSymlinks: true });
  }
  // The tests beside the released client build that from git.
  await symlink(join(ROOT, '.git'), join(copy, '.git'));
  for (const entry of await readdir(join(ROOT, 'node_modules'))) {
    const source = entry === 'ioredis' ? 'ioredis5' : entry;
    await symlink(join(ROOT, 'node_modules', source), join(copy, 'node_modules', entry));
  }
  return copy;
}

const readJson = async (file) => JSON.parse(await readFile(file, 'utf8'));

async function runSuite(run, vitestArgs) {
  const server = await fetchServer(run.server);
  const node = await fetchNode(run.node);
  const cwd = run.ioredis === 'ioredis-5' ? await copyOnIoredis5() : ROOT;
  const report = join(CACHE, `${nameOf(run).replaceAll(' ', '_')}.json`);
  await rm(report, { force: true });

  const started = performance.now();
  const reporting = ['--reporter=dot', '--reporter=json', `--outputFile.json=${report}`];
  const vitest = spawn(node.path, [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', ...reporting, ...vitestArgs], {
    cwd,
    stdio: 'inherit',
    env: { ...process.env, BATON_TEST_SERVER: server.path, PATH: dirname(node.path) + delimiter + process.env.PATH },
  });
  const [code] = await once(vitest, 'exit');

  const totals = existsSync(report) ? await readJson(report) : {};
  return {
    server: server.version,
    node: node.version,
    ioredis: (await readJson(join(cwd, 'node_modules/ioredis/package.json'))).version,
    passed: totals.numPassedTests,
    failed: totals.numFailedTests,
    skipped: totals.numPendingTests,
    seconds: Math.round((performance.now() - started) / 1000),
    result: code === 0 ? 'ok' : 'FAILED',
  };
}

async function main(args) {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const { values, positionals: filters } = parseArgs({
    args: args.slice(0, end),
    options: { all: { type: 'boolean' }, list: { type: 'boolean' }, help: { type: 'boolean' } },
    allowPositionals: true,
  });
  if (values.help) return console.log(USAGE);

  const select = (all) => plan(all).filter((run) => filters.every((filter) => nameOf(run).split(' ').includes(filter)));
  // A pair that the short plan leaves out can still be asked for by name.
  const runs = select(values.all || select(false).length === 0);
  if (runs.length === 0) throw new Error(`No run matches ${filters.join(' ')}.\n\n${USAGE}`);
  if (values.list) return console.log(runs.map(nameOf).join('\n'));

  await mkdir(CACHE, { recursive: true });
  const table = {};
  for (const run of runs) {
    console.log(`\n== ${nameOf(run)}`);
    table[nameOf(run)] = await runSuite(run, args.slice(end + 1)).catch((error) => {
      console.error(error.message);
      return { result: 'NOT RUN' };
    });
  }
  console.table(table);
  if (Object.values(table).some(({ result }) => result !== 'ok')) process.exitCode = 1;
}

await main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
