// Runs the tests of the types that are not in the contract suite, as they stand, on the memory backend.
// Those that need a proxy, a process or the server itself are skipped.
import { describe, vi } from 'vitest';

const { needsRedis } = vi.hoisted(() => ({ needsRedis: ({ skip }) => skip('It needs Redis') }));

vi.mock('../support/processes.js', () => ({ run: needsRedis }));

vi.mock('../support/faults.js', async (importOriginal) => {
  const faults = await importOriginal();
  const { testOn } = await import('../support/fixtures.js');
  const { memory } = await import('../support/memory.js');
  const timeouts = { watchdogTimeout: faults.LEASE, commandTimeout: faults.COMMAND_TIMEOUT };
  const testWithProxy = () =>
    testOn(memory).extend({
      proxy: needsRedis,
      redis: ({ skip }, use) =>
        use(Object.defineProperty(memory.start(), 'server', { get: () => needsRedis({ skip }) })),
      connectByProxy: ({ connect }, use) => use((options) => connect({ ...timeouts, ...options })),
      client: ({ connectByProxy }, use) => use(connectByProxy()),
    });
  return { ...faults, testWithProxy };
});

describe('semaphores', () => import('../semaphore.test.js'));
describe('latches', () => import('../latch.test.js'));
describe('conditions', () => import('../condition.test.js'));
describe('named owners', () => import('../named-owner.test.js'));
