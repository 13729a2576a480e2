// Installs Baton into two applications outside the checkout. It builds in a copy, so dist/ here is left alone.
import { existsSync } from 'node:fs';
import { cp, mkdtemp, readFile, realpath, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { run } from './run.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const QUIETLY = ['--prefer-offline', '--no-audit', '--no-fund'];

/** Commits the working tree, as it is now, to a new repository. */
async function copyRepository(copy) {
  const listed = await run(ROOT, ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  const files = listed.split('\0').filter((file) => file && existsSync(join(ROOT, file)));
  for (const file of files) await cp(join(ROOT, file), join(copy, file));
  const git = ['git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  await run(copy, [...git, 'init']);
  await run(copy, [...git, 'add', '.']);
  await run(copy, [...git, 'commit', '--quiet', '--message', 'Snapshot']);
}

async function pack(copy, destination) {
  await symlink(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const output = await run(copy, ['npm', 'pack', '--pack-destination', destination]);
  return join(destination, output.trim().split('\n').at(-1));
}

/** The exact version that the checkout is tested with, so that a new release elsewhere cannot fail this test. */
async function pinned(folder) {
  const { name, version } = JSON.parse(await readFile(join(ROOT, 'node_modules', folder, 'package.json'), 'utf8'));
  return `${name}@${version}`;
}

async function installApp(app, baton, ioredisFolder) {
  await cp(join(ROOT, 'test/package/app'), app, { recursive: true });
  await cp(join(ROOT, 'docs/examples/serial-numbers'), join(app, 'serial-numbers'), { recursive: true });
  await run(app, ['npm', 'install', ...QUIETLY, baton, await pinned(ioredisFolder), await pinned('@types/node')]);
}

async function installTools(tools) {
  await cp(join(ROOT, 'test/package/tools'), tools, { recursive: true });
  await run(tools, ['npm', 'ci', '--ignore-scripts', ...QUIETLY]);
  // Only these need their install scripts, which put each program in place.
  await run(tools, ['npm', 'rebuild', ...QUIETLY, 'bun', 'deno', 'node']);
}

async function installAll(scratch) {
  const [copy, tools, fromTarball, fromGit] = ['baton', 'tools', 'from-tarball', 'from-git'].map((name) =>
    join(scratch, name),
  );
  await copyRepository(copy);
  const packing = pack(copy, scratch);
  const steps = [
    packing.then((tarball) => installApp(fromTarball, tarball, 'ioredis')),
    installApp(fromGit, `git+${pathToFileURL(copy)}`, 'ioredis5'),
    installTools(tools),
  ];
  // Nothing may still be writing when a failure removes the directory.
  await Promise.allSettled(steps);
  await Promise.all(steps);
  return {
    tarball: await packing,
    tools: join(tools, 'node_modules'),
    apps: [
      { source: 'a tarball', ioredis: 6, app: fromTarball },
      { source: 'git', ioredis: 5, app: fromGit },
    ],
  };
}

export async function setup(project) {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'baton-package-')));
  const remove = () => rm(scratch, { recursive: true, force: true });
  try {
    project.provide('installed', await installAll(scratch));
  } catch (error) {
    await remove();
    throw error;
  }
  return remove;
}
