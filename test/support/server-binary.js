// Finds a server to run, and fetches one without root when the machine has none.
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CACHE = fileURLToPath(new URL('../../.cache', import.meta.url));
const FETCHED = join(CACHE, `server-${process.platform}-${process.arch}`);
const LAUNCHER = 'redis-server';
const COMMAND_TIMEOUT = 300_000;

const SOURCES = [
  { tool: 'apt-get', fetch: fetchFromApt },
  { tool: 'micromamba', fetch: fetchFromCondaForge },
  { tool: 'mamba', fetch: fetchFromCondaForge },
  { tool: 'conda', fetch: fetchFromCondaForge },
];

let found;

/** Resolves to a command that starts Redis or Valkey. */
export function serverBinary() {
  found ??= findOrFetch();
  return found;
}

async function findOrFetch() {
  const chosen = process.env.BATON_TEST_SERVER;
  if (chosen) {
    if (await isRunnable(chosen)) return chosen;
    throw new Error(`BATON_TEST_SERVER is ${chosen}, which does not run: set it to a redis-server or valkey-server.`);
  }

  const cached = join(FETCHED, LAUNCHER);
  for (const candidate of ['redis-server', 'valkey-server', cached]) {
    if (await isRunnable(candidate)) return candidate;
  }

  const failures = [];
  for (const source of SOURCES) {
    if (!(await isRunnable(source.tool))) continue;
    console.error(`No Redis server on PATH; fetching one with ${source.tool} into .cache/`);
    try {
      await fetchIntoCache(source);
      return cached;
    } catch (error) {
      failures.push(` ${source.tool} failed: ${(error.stderr || error.message).trim().split('\n').at(-1)}`);
    }
  }
  throw new Error(
    `Install redis-server or valkey-server on PATH (apt install redis-server, brew install redis).${failures.join('')}`,
  );
}

// Each caller fills a private directory and publishes it with one rename, so nobody sees half a server.
async function fetchIntoCache({ tool, fetch }) {
  await mkdir(CACHE, { recursive: true });
  const scratch = await mkdtemp(join(CACHE, 'fetching-'));
  try {
    const root = join(scratch, 'root');
    await writeLauncher(root, await fetch({ tool, scratch, root }));
    await run(join(root, LAUNCHER), ['--version']);
    await rename(root, FETCHED).catch(async (error) => {
      const publishedByAnother = await isRunnable(join(FETCHED, LAUNCHER));
      if (!publishedByAnother) throw new Error(`${error.code}: delete ${FETCHED} and try again`);
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function fetchFromApt({ scratch, root }) {
  const apt = await privateApt(scratch);
  // A mirror may be out of reach for an unrelated source; the next step fails if ours is missing.
  await apt('update').catch(() => {});
  const plan = await apt('install', '--simulate', '--reinstall', '--no-install-recommends', 'redis-server');
  const missingPackages = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, name]) => name);
  await apt('download', ...missingPackages);

  for (const file of await readdir(scratch)) {
    if (file.endsWith('.deb')) await run('dpkg', ['-x', join(scratch, file), root]);
  }
  const libraries = (await readdir(root, { recursive: true })).filter((file) => /\.so(\.\d+)*$/.test(file));
  return { binary: 'usr/bin/redis-server', libraryDirs: [...new Set(libraries.map(dirname))] };
}

// The system's package lists may be empty or stale, and only root can refresh them.
async function privateApt(scratch) {
  await mkdir(join(scratch, 'lists/partial'), { recursive: true });
  await mkdir(join(scratch, 'archives/partial'), { recursive: true });
  const config = join(scratch, 'apt.conf');
  const settings = [
    `Dir::State::Lists "${join(scratch, 'lists')}";`,
    `Dir::Cache "${scratch}";`,
    'Acquire::Languages "none";',
    // These hooks write to system directories.
    '#clear APT::Update::Pre-Invoke;',
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
  ];
  await writeFile(config, `${settings.join('\n')}\n`);
  return (...args) => run('apt-get', ['--config-file', config, ...args], { cwd: scratch });
}

async function fetchFromCondaForge({ tool, scratch, root }) {
  const env = { ...process.env, CONDA_PKGS_DIRS: join(scratch, 'packages'), MAMBA_ROOT_PREFIX: join(scratch, 'mamba') };
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await run(tool, ['create', '--yes', '--quiet', '--prefix', root, ...channel, 'redis-server'], { env });
  return { binary: 'bin/redis-server', libraryDirs: ['lib'] };
}

// `exec` keeps the launcher's pid, so signals reach the server itself.
async function writeLauncher(root, { binary, libraryDirs }) {
  const libraryPath = libraryDirs.map((dir) => `$root/${dir}`).join(':');
  const script = `#!/bin/sh\nroot=\${0%/*}\nLD_LIBRARY_PATH="${libraryPath}" exec "$root/${binary}" "$@"\n`;
  await writeFile(join(root, LAUNCHER), script, { mode: 0o755 });
}

async function run(command, args, options) {
  const { stdout } = await promisify(execFile)(command, args, { timeout: COMMAND_TIMEOUT, ...options });
  return stdout;
}

function isRunnable(command) {
  return run(command, ['--version']).then(
    () => true,
    () => false,
  );
}
