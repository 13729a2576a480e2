// Throwaway servers on loopback, for the tests, the examples and the benchmarks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { serverBinary } from './server-binary.js';

export const HOST = '127.0.0.1';
const PORT_ATTEMPTS = 5;
const START_TIMEOUT = 20_000;
const ADMIN_RECONNECT_DELAY = 20;
const CONFIG_FILE = 'server.conf';

/**
 * Starts an empty server and resolves once it answers. `args` are extra server arguments; they must
 * leave the log on stdout at its default level, because that is where readiness is read.
 * - `config`: the text of a configuration file, which a Sentinel cannot do without;
 * - `keeps`: the files of its directory that survive a restart;
 * - `pickPort`: proposes ports, when `port` is not given.
 */
export async function startServer({ args = [], port, config, keeps = [], pickPort = freePort } = {}) {
  const binary = await serverBinary();
  const files = config === undefined ? {} : { [CONFIG_FILE]: config };
  const plan = { binary, args, files, keeps: [...keeps, ...Object.keys(files)] };
  let running = await (port === undefined ? launchOnFreePort(plan, pickPort) : launch(plan, port));
  let frozen = false;

  const password = args.includes('--requirepass') ? args[args.indexOf('--requirepass') + 1] : undefined;
  const admin = new Redis({
    host: HOST,
    port: running.port,
    password,
    // The check needs INFO, which a test may remove.
    enableReadyCheck: false,
    maxRetriesPerRequest: null,
    retryStrategy: () => ADMIN_RECONNECT_DELAY,
  });
  // Refused connections are expected between kill() and restart(); commands still reject with their own errors.
  admin.on('error', () => {});

  const server = {
    port: running.port,
    url: `redis://${HOST}:${running.port}`,
    get pid() {
      return running.child.pid;
    },
    /** Neither killed nor frozen. A command to `admin` waits until it is. */
    get isUp() {
      return !frozen && !running.isKilled();
    },
    admin,
    async stop() {
      admin.disconnect();
      await running.kill();
    },
    /** A crash: `restart()` brings the server back. */
    kill: () => running.kill(),
    /** Comes back on the same port with no data, killing the server first if it is still up. */
    async restart({ moreArgs = [] } = {}) {
      await running.kill();
      running = await launch({ ...plan, args: [...args, ...moreArgs] }, server.port);
      frozen = false;
      await admin.ping();
    },
    /** Keeps every socket open and answers nothing until `thaw()`. */
    freeze() {
      frozen = true;
      running.child.kill('SIGSTOP');
    },
    thaw() {
      frozen = false;
      running.child.kill('SIGCONT');
    },
  };

  try {
    await admin.ping();
  } catch (error) {
    await server.stop();
    throw error;
  }
  return server;
}

async function launchOnFreePort(plan, pickPort) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await launch(plan, await pickPort());
    } catch (error) {
      const takenMeanwhile = /already in use/i.test(error.message);
      if (!takenMeanwhile || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}

export async function freePort() {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

async function launch({ binary, args, files, keeps }, port) {
  const dir = await mkdtemp(join(tmpdir(), 'baton-server-'));
  const defaults = ['--bind', HOST, '--port', port, '--dir', dir, '--save', '', '--appendonly', 'no'];
  for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text);
  const config = CONFIG_FILE in files ? [join(dir, CONFIG_FILE)] : [];
  const child = spawn(binary, [...config, ...defaults, ...args].map(String), { stdio: ['ignore', 'pipe', 'pipe'] });
  await once(child, 'spawn');

  const reaper = spawnReaper(child.pid, dir);
  const gone = once(child, 'exit').then(async () => {
    reaper.kill('SIGKILL');
    for (const name of keeps) files[name] = await readFile(join(dir, name)).catch(() => '');
    await rm(dir, { recursive: true, force: true });
  });
  let killed = false;
  const kill = async () => {
    killed = true;
    child.kill('SIGKILL');
    await gone;
  };

  try {
    await untilReady(child);
  } catch (error) {
    await kill();
    throw error;
  }
  return { child, port, kill, isKilled: () => killed };
}

// Exit handlers do not run on SIGKILL, but the reaper's stdin closes however this process ends.
function spawnReaper(pid, dir) {
  const script = 'read -r _; kill -KILL "$1"; rm -rf "$2"';
  return spawn('/bin/sh', ['-c', script, 'reaper', String(pid), dir], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
}

// Reads the log instead of probing the port, which could reach a stranger that took it meanwhile.
function untilReady(child) {
  return new Promise((resolve, reject) => {
    let log = '';
    const fail = (reason) => {
      clearTimeout(timer);
      reject(new Error(`The server ${reason}:\n${log}`));
    };
    const timer = setTimeout(fail, START_TIMEOUT, `was not ready after ${START_TIMEOUT} ms`);
    const read = (chunk) => {
      log += chunk;
      if (!/ready to accept connections|\+monitor master/i.test(log)) return;
      clearTimeout(timer);
      child.stdout.off('data', read);
      resolve();
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('close', () => fail('exited while starting'));
  });
}
