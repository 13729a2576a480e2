import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const here = new URL('.', import.meta.url);

/** Installs the peers unless each is already here at its pinned version. */
export function installPeers() {
  const pinned = Object.entries(readManifest('.').dependencies);
  if (pinned.every(([name, version]) => installedVersion(name) === version)) return;
  console.error('Installing the libraries to compare with into benchmarks/node_modules');
  execSync('npm ci --ignore-scripts --no-audit --no-fund --loglevel=error', { cwd: here, stdio: ['ignore', 2, 2] });
}

function installedVersion(name) {
  // redlock writes its own version with a leading "v".
  return readManifest(`node_modules/${name}`)?.version.replace(/^v/, '');
}

function readManifest(directory) {
  const file = new URL(`${directory}/package.json`, here);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}
