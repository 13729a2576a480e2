// Drives a Java or a Node process that takes locks. Both speak one protocol, so each test runs in both directions.
// A request is a line of `id verb ...args`, and its reply `id ok json` or `id error text`, separated by tabs.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { until, watch } from '../support/waiting.js';
import { classPathOf } from './build-java.js';

export const WATCHDOG_TIMEOUT = 2000;
const WAIT = 20_000;
const QUICK_START = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Dslf4j.internal.verbosity=ERROR'];

export const startJava = (version) => start('java', [...QUICK_START, '-cp', classPathOf(version), 'Peer']);
export const startNode = () => start(process.execPath, [fileURLToPath(new URL('peers/node.js', import.meta.url))]);

function start(program, args) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const pending = new Map();
  let lastId = 0;
  let killed = false;
  const exited = once(child, 'exit').then(([code]) => {
    if (!killed) for (const { reject } of pending.values()) reject(new Error(`${program} exited with ${code}`));
  });

  createInterface(child.stdout).on('line', (line) => {
    const [id, outcome, text] = line.split('\t');
    const call = pending.get(id);
    pending.delete(id);
    // The JVM prints its own warnings here too.
    if (!call) console.error(line);
    else if (outcome === 'ok') call.resolve(JSON.parse(text));
    else call.reject(new Error(text));
  });

  const ask = (...words) =>
    new Promise((resolve, reject) => {
      pending.set(String(++lastId), { resolve, reject });
      child.stdin.write(`${[lastId, ...words].join('\t')}\n`);
    });

  return {
    connect: ({ target, servers }) => ask('connect', target, servers !== undefined, WATCHDOG_TIMEOUT),
    disconnect: () => ask('disconnect'),
    /** A lock as one thread or flow sees it, a new one unless `owner` is given. */
    open: (type, name, owner = randomUUID()) =>
      remoteLock((verb, ...rest) => ask(verb, type, name, owner, ...rest), owner),
    /** Each task takes `types` in rotation until `end`. Resolves to the `grants` since `start`, and all `serials`. */
    contend: ({ types, name, tasks, works, start, end }) => ask('contend', types, name, tasks, works, start, end),
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    async kill() {
      killed = true;
      child.kill('SIGKILL');
      await exited;
    },
  };
}

function remoteLock(ask, owner) {
  const lock = {
    owner,
    /** Resolves to `{ at, token }`. Renewed unless it has a `lease`. */
    async lock({ wait = WAIT, lease = -1 } = {}) {
      const grant = await ask('lock', wait, lease);
      if (!grant) throw new Error(`Not granted within ${wait} ms`);
      return grant;
    },
    /** Starts `lock()`, and resolves to its watched state once it is waiting. */
    async queue(options) {
      const state = watch(lock.lock(options));
      await until(() => state.settled || ask('isWaiting'));
      if (state.settled) throw new Error(`It did not wait: ${JSON.stringify(await state.done)}`);
      return state;
    },
    /** Whether it can be taken within `wait`. Leaves it as it was. */
    async canTake(wait = 0) {
      const grant = await ask('lock', wait, -1);
      if (grant) await lock.unlock();
      return grant !== null;
    },
    /** Resolves to the time at which it was done. */
    unlock: () => ask('unlock'),
    isHeld: () => ask('isHeld'),
    isLocked: () => ask('isLocked'),
    forceUnlock: () => ask('forceUnlock'),
  };
  return lock;
}
