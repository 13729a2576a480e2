// Each scenario runs in an OpenTelemetry context of its own, as a traced request does.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { report } from './check.js';
import { guarded } from './tasks.js';
import { withHooks } from './with-hooks.js';

// Unlike `import`, `require` looks in NODE_PATH, where the test's tools are.
const require = createRequire(import.meta.url);
const { context, createContextKey } = require('@opentelemetry/api');
const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const REQUEST = createContextKey('request');
const asRequest = (id, work) => context.with(context.active().setValue(REQUEST, id), work);
const currentRequest = () => context.active().getValue(REQUEST);

const traced = Object.entries(withHooks).map(([title, scenario]) => [
  title,
  (given) =>
    asRequest(title, async () => {
      await scenario(given);
      assert.equal(currentRequest(), title);
    }),
]);

report({
  ...Object.fromEntries(traced),
  async 'each holder sees its own context'({ lock }) {
    const nested = () => asRequest(`${currentRequest()} nested`, () => lock.withLock(currentRequest));
    const seen = await Promise.all([
      asRequest('a', () => lock.withLock(nested)),
      asRequest('b', () => guarded(lock, nested)),
      asRequest('c', () => lock.withLock(nested)),
    ]);
    assert.deepEqual(seen, ['a nested', 'b nested', 'c nested']);
  },
});
