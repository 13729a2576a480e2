// Finds a server to run, and fetches one when the machine has none.
import { findProgram, isRunnable } from './find-program.js';

const SERVER = {
  name: 'redis-server',
  otherNames: ['valkey-server'],
  folder: 'server',
  // Debian's redis-server is a link to a file of redis-tools.
  apt: { packages: ['redis-server', 'redis-tools'], binary: 'usr/bin/redis-server' },
  conda: { packages: ['redis-server'], binary: 'bin/redis-server' },
  advice: 'Install redis-server or valkey-server on PATH (apt install redis-server, brew install redis).',
};

let found;

/** Resolves to a command that starts Redis or Valkey. */
export function serverBinary() {
  found ??= chosenOrFound();
  return found;
}

async function chosenOrFound() {
  const chosen = process.env.BATON_TEST_SERVER;
  if (!chosen) return findProgram(SERVER);
  if (await isRunnable(chosen)) return chosen;
  throw new Error(`BATON_TEST_SERVER is ${chosen}, which does not run: set it to a redis-server or valkey-server.`);
}
