// What a free lock costs through each interface, alone and in a burst, and what starting up costs.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { now } from '../clock.js';
import { createClient, locked } from '../load-baton.js';

const BURST = 256;
const WARM_UP_ROUNDS = 2;
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const work = async () => {};

function waysIn(url) {
  const client = createClient(url);
  const shared = createClient(url, { redisson: true });
  const method = locked((name) => name, { client })(work, { kind: 'method' });
  const long = 'n'.repeat(1000);
  const lockAndRelease = async (lock) => (await lock.lock()).release();
  const types = [
    (name) => client.getLock(name),
    (name) => client.getFairLock(name),
    (name) => client.getReadWriteLock(name).readLock(),
    (name) => client.getFencedLock(`fenced:${name}`),
  ];
  return {
    async tryLock(name) {
      const lock = client.getLock(name);
      if (!(await lock.tryLock(0, 10_000))) throw new Error('a free lock was refused');
      await lock.unlock();
    },
    lock: (name) => lockAndRelease(client.getLock(name)),
    withLock: (name) => client.getLock(name).withLock(work),
    '@locked': (name) => method(name),
    '1,000-byte names': (name) => lockAndRelease(client.getLock(long + name)),
    'skewed names': () => lockAndRelease(client.getLock(`skewed:${Math.floor(1000 ** Math.random())}`)),
    'mixed types': (name, turn) => lockAndRelease(types[turn % types.length](name)),
    'Redisson mode': (name) => lockAndRelease(shared.getLock(name)),
  };
}

export async function measure(url, { seconds, rounds }) {
  const ways = Object.entries(waysIn(url));
  const readings = [];
  for (const tasks of [1, BURST]) {
    const costs = ways.map(() => []);
    for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
      for (const [index, [, way]] of ways.entries()) costs[index].push(await costOf(way, tasks, seconds / 5));
    }
    for (const [index, [way]] of ways.entries()) {
      const what = `${way}, ${tasks === 1 ? '1 task' : `${tasks} tasks`}`;
      readings.push({ what, unit: ' µs', values: costs[index].slice(WARM_UP_ROUNDS) });
    }
  }
  return [...readings, ...startUps(url, rounds)];
}

async function costOf(way, tasks, seconds) {
  const from = now();
  let operations = 0;
  const loop = async (_, task) => {
    while (now() < from + seconds * 1000) await way(`way:${task}`, operations++);
  };
  await Promise.all(Array.from({ length: tasks }, loop));
  return ((now() - from) * 1000) / operations;
}

function startUps(url, rounds) {
  const importing = (name) => ['--input-type=module', '--eval', `import '${name}'`];
  const programs = {
    'node alone': ['--eval', ''],
    'node, importing ioredis': importing('ioredis'),
    'node, importing Baton': importing('redis-baton'),
    'baton run -- true': ['dist/esm/cli.js', 'run', 'start-up', '--url', url, '--', 'true'],
  };
  return Object.entries(programs).map(([what, args]) => {
    const values = Array.from({ length: rounds }, () => {
      const from = now();
      execFileSync(process.execPath, args, { cwd: ROOT });
      return now() - from;
    });
    return { what, unit: ' ms', values };
  });
}
