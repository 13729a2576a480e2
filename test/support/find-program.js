// Finds a program to run, and fetches it without root when the machine has none.
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CACHE = fileURLToPath(new URL('../../.cache', import.meta.url));
const COMMAND_TIMEOUT = 300_000;

const SOURCES = [
  { kind: 'apt', tool: 'apt-get', fetch: fetchFromApt },
  { kind: 'conda', tool: 'micromamba', fetch: fetchFromCondaForge },
  { kind: 'conda', tool: 'mamba', fetch: fetchFromCondaForge },
  { kind: 'conda', tool: 'conda', fetch: fetchFromCondaForge },
];

const cacheOf = (folder) => join(CACHE, `${folder}-${process.platform}-${process.arch}`);

/**
 * Resolves to a command that runs the program, which must accept `--version`.
 * - `name`, `otherNames`: what to look for on PATH;
 * - `folder`: where in .cache/ it is kept once fetched;
 * - `apt`, `conda`: `{ packages, binary }` for each source that has it. For `apt`, `args` is shell text that follows
 *   the binary, in which `$root` is where the packages are unpacked;
 * - `advice`: how to install it by hand.
 */
export async function findProgram(program) {
  const { name, otherNames = [], folder, advice } = program;
  const cached = join(cacheOf(folder), name);
  for (const candidate of [name, ...otherNames, cached]) {
    if (await isRunnable(candidate)) return candidate;
  }

  const failures = [];
  for (const source of SOURCES) {
    if (!program[source.kind] || !(await isRunnable(source.tool))) continue;
    console.error(`No ${name} on PATH; fetching it with ${source.tool} into .cache/`);
    try {
      await fetchIntoCache(program, source);
      return cached;
    } catch (error) {
      failures.push(` ${source.tool} failed: ${(error.stderr || error.message).trim().split('\n').at(-1)}`);
    }
  }
  throw new Error(advice + failures.join(''));
}

// Each caller fills a private directory and publishes it with one rename, so nobody sees half a program.
async function fetchIntoCache(program, { tool, fetch }) {
  const { name, folder } = program;
  await mkdir(CACHE, { recursive: true });
  const scratch = await mkdtemp(join(CACHE, 'fetching-'));
  try {
    const root = join(scratch, 'root');
    await writeLauncher(join(root, name), await fetch(program, { tool, scratch, root }));
    await run(join(root, name), ['--version']);
    await rename(root, cacheOf(folder)).catch(async (error) => {
      const publishedByAnother = await isRunnable(join(cacheOf(folder), name));
      if (!publishedByAnother) throw new Error(`${error.code}: delete ${cacheOf(folder)} and try again`);
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function fetchFromApt({ apt: { packages, binary, args } }, { scratch, root }) {
  const apt = await privateApt(scratch);
  // A mirror may be out of reach for an unrelated source; the next step fails if ours is missing.
  await apt('update').catch(() => {});
  const plan = await apt('install', '--simulate', '--reinstall', '--no-install-recommends', ...packages);
  const missingPackages = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, name]) => name);
  await apt('download', ...missingPackages);

  for (const file of await readdir(scratch)) {
    if (file.endsWith('.deb')) await run('dpkg', ['-x', join(scratch, file), root]);
  }
  const libraries = (await readdir(root, { recursive: true })).filter((file) => /\.so(\.\d+)*$/.test(file));
  return { binary, args, libraryDirs: [...new Set(libraries.map(dirname))] };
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

async function fetchFromCondaForge({ conda: { packages, binary } }, { tool, scratch, root }) {
  const env = { ...process.env, CONDA_PKGS_DIRS: join(scratch, 'packages'), MAMBA_ROOT_PREFIX: join(scratch, 'mamba') };
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await run(tool, ['create', '--yes', '--quiet', '--prefix', root, ...channel, ...packages], { env });
  return { binary, libraryDirs: ['lib'] };
}

// `exec` keeps the launcher's pid, so signals reach the program itself.
async function writeLauncher(path, { binary, args = '', libraryDirs }) {
  const libraryPath = libraryDirs.map((dir) => `$root/${dir}`).join(':');
  const script = `#!/bin/sh\nroot=\${0%/*}\nLD_LIBRARY_PATH="${libraryPath}" exec "$root/${binary}" ${args} "$@"\n`;
  await writeFile(path, script, { mode: 0o755 });
}

async function run(command, args, options) {
  const { stdout } = await promisify(execFile)(command, args, { timeout: COMMAND_TIMEOUT, ...options });
  return stdout;
}

export function isRunnable(command) {
  return run(command, ['--version']).then(
    () => true,
    () => false,
  );
}
