// Runs scenarios. Each is a function that asserts, and is given clients and a lock name of its own.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createClient } from 'redis-baton';

const TIME_LIMIT = 10_000;

/** Rejects if the scenario fails or hangs, or leaves its lock held. */
export async function check(scenario) {
  const name = randomUUID();
  const [client, other] = [createClient(process.env.REDIS_URL), createClient(process.env.REDIS_URL)];
  const isLocked = () => other.getLock(name).isLocked();
  let timer;
  try {
    await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`Still running after ${TIME_LIMIT} ms`)), TIME_LIMIT);
      scenario({ client, name, lock: client.getLock(name), isLocked }).then(resolve, reject);
    });
    assert.equal(await isLocked(), false, 'the lock stayed held');
  } finally {
    clearTimeout(timer);
    await Promise.all([client.close({ grace: 0 }), other.close()]);
  }
}

/** Checks the scenarios side by side, and prints as JSON what became of each. */
export async function report(scenarios) {
  const outcomes = Object.entries(scenarios).map(async ([title, scenario]) => {
    try {
      await check(scenario);
      return [title, 'ok'];
    } catch (error) {
      return [title, `${error.name}: ${error.message}`];
    }
  });
  console.log(JSON.stringify(Object.fromEntries(await Promise.all(outcomes))));
}
