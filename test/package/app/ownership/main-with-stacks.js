// Baton reads stacks through settings of `Error` that belong to the application.
import assert from 'node:assert/strict';
import { report } from './check.js';
import { guarded } from './tasks.js';
import { withHooks } from './with-hooks.js';

const settings = () =>
  ['prepareStackTrace', 'stackTraceLimit'].map((key) => Object.getOwnPropertyDescriptor(Error, key));
const before = settings();
const topOfStack = () => new Error('here').stack.split('\n', 2).join('\n');
const outside = topOfStack();

process.on('exit', () => assert.deepStrictEqual(settings(), before));
report({
  ...withHooks,
  async 'stack traces are the same inside a nested hold'({ lock }) {
    const look = () => [topOfStack(), settings()];
    assert.deepStrictEqual(await lock.withLock(() => guarded(lock, () => lock.withLock(look))), [outside, before]);
    assert.match(outside, new RegExp(process.env.TOP_OF_STACK));
  },
});
