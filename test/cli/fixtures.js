import { testOn } from '../support/fixtures.js';
import { batonAt } from './baton.js';

/** The `test` of `testOn`, which also offers `baton(...args)`. */
export function testCommand() {
  return testOn().extend({
    baton: async ({ redis, onTestFinished }, use) => use(batonAt(redis.target, { onTestFinished })),
  });
}
