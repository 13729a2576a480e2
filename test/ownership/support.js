// What the ownership tests share.

import { AsyncResource } from 'node:async_hooks';
import { describe } from 'vitest';
import { guarded } from '../package/app/ownership/tasks.js';
import { testOn } from '../support/fixtures.js';
import { lockTypes } from '../support/lock-types.js';
import { gate } from '../support/waiting.js';

export const exclusiveTypes = lockTypes.filter(({ exclusive }) => exclusive);

const warnings = [];
// Node's own listener would print the warnings that these tests provoke.
process.removeAllListeners('warning').on('warning', (warning) => {
  if (warning.name === 'BatonWarning') warnings.push(warning.message);
  else console.error(warning);
});

/**
 * Like `testOn()`, with these fixtures besides:
 * - `open()`: a new object of the test's lock, from `client`;
 * - `lock`: one such object. `rival`: one from `other`, which it excludes;
 * - `warned()`: the messages of the warnings that have named the lock so far.
 */
export function testOnLock() {
  return testOn().extend({
    ...fixturesOf(lockTypes[0]),
    warned: async ({ name }, use) => use(() => warnings.filter((message) => message.includes(name))),
  });
}

/** Calls `declare(test, type)` for each of `types`, with the fixtures of `testOnLock()` of that type. */
export function forEachType(types, test, declare) {
  for (const type of types) describe.concurrent(type.title, () => declare(test.extend(fixturesOf(type)), type));
}

function fixturesOf(type) {
  return {
    open: async ({ client, name }, use) => use(() => type.open(client, name)),
    lock: async ({ client, name }, use) => use(type.open(client, name)),
    rival: async ({ other, name }, use) => use(type.openRival(other, name)),
  };
}

const outside = new AsyncResource('request');

/**
 * Runs `task` as an unrelated request. It begins and ends in callbacks of its own, so it inherits nothing from its
 * caller, and no hold returns with its result.
 */
export function elsewhere(task) {
  return new Promise((resolve, reject) => {
    const run = async () => {
      try {
        setImmediate(resolve, await task());
      } catch (error) {
        setImmediate(reject, error);
      }
    };
    outside.runInAsyncScope(() => setImmediate(run));
  });
}

/** Has an unrelated request take `lock` and stay inside. Resolves to its `hold`, and `leave()`, by which it unlocks. */
export async function occupy(lock) {
  const [entered, finished] = [gate(), gate()];
  const done = elsewhere(async () => {
    setImmediate(entered.open, await lock.lock());
    await finished.opened;
    await lock.unlock();
  });
  const hold = await Promise.race([entered.opened, done]);
  return {
    hold,
    leave() {
      finished.open();
      return done;
    },
  };
}

export { guarded };

export const scoped = (lock, work) => lock.withLock(work);

/** The two ways to hold a lock while `work` runs. */
export const holdingForms = Object.entries({ withLock: scoped, 'lock and unlock': guarded });

/** Whether the caller gets `lock` without waiting. Leaves it as it was. */
export async function entersAtOnce(lock) {
  if (!(await lock.tryLock())) return false;
  await lock.unlock();
  return true;
}

export const never = () => new Promise(() => {});

/** An async function as compilers emit it for ES2016: a generator, and a promise that is resolved by hand. */
export function downlevel(generator) {
  return (...args) =>
    new Promise((resolve, reject) => {
      const iterator = generator(...args);
      function advance(method, input) {
        let state;
        try {
          state = iterator[method](input);
        } catch (error) {
          return reject(error);
        }
        if (state.done) return resolve(state.value);
        Promise.resolve(state.value).then(
          (value) => advance('next', value),
          (error) => advance('throw', error),
        );
      }
      advance('next');
    });
}
