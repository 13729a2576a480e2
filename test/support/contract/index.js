import { afterAll, describe } from 'vitest';
import { clientOf, testOn } from '../fixtures.js';
import { allTypes } from '../lock-types.js';
import { acquiring } from './acquiring.js';
import { closing } from './closing.js';
import { events } from './events.js';
import { leases } from './leases.js';
import { leftovers } from './leftovers.js';
import { losing } from './losing.js';
import { reentry } from './reentry.js';
import { scopes } from './scopes.js';
import { waiting } from './waiting.js';

const topics = [acquiring, reentry, waiting, leases, losing, scopes, events, closing, leftovers];

/**
 * Declares what every `Lock` promises, for each of `types` (see lock-types.js) on `deployment` (see deployments.js).
 * Besides the usual fixtures, a test gets `lock`, from `client`, and `rival`, which `lock` excludes, from `other`.
 * The tests of one type share `other`.
 *
 * A topic declares with `clientTest` what the client decides alone, using only commands that its other tests send too.
 * Those tests run on one server and on the memory backend, and other deployments leave them out.
 */
export function describeLockContract(deployment, types = allTypes, { withClientTests = true } = {}) {
  describe(`on ${deployment.title}`, () => {
    const testOnDeployment = testOn(deployment);

    // Types run one after the other, which bounds how many tests share the event loop.
    for (const type of types) {
      describe(type.title, () => {
        // Connecting is most of what a test costs, and rivals on different names do not meet.
        let other;
        afterAll(() => other?.close({ grace: 0 }));
        const test = testOnDeployment.extend({
          other: async ({ redis }, use) => {
            other ??= clientOf(redis);
            await use(other);
          },
          lock: async ({ client, name }, use) => use(type.open(client, name)),
          rival: async ({ other, name }, use) => use(type.openRival(other, name)),
        }).concurrent;
        for (const topic of topics) topic(test, type, withClientTests ? test : () => {});
      });
    }
  });
}
