// Ids that must not run again, in the script and in the memory backend.
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { LockTable } from '../../src/backends/memory/lock-table.ts';
import { startServer } from '../support/server.js';
import { ScriptTable } from './script-table.js';

const START = 1_800_000_000_000;
const TIMEOUTS = { patient: 10_000, hasty: 100 };

let server;
let script;

beforeAll(async () => {
  server = await startServer();
  script = await ScriptTable.open(server.admin);
});

afterAll(async () => {
  script.close();
  await server.stop();
});

describe.each(['the script', 'the memory backend'])('%s', (subject) => {
  let table;

  beforeEach(async () => {
    await server.admin.flushall();
    table = subject === 'the script' ? script : new LockTable();
  });

  /** Every call is sent at the start, and runs `delay` ms later. */
  async function run(spec, id, command, { delay = 0, doubted = false } = {}) {
    const [client] = id.split(':');
    const commandTimeout = TIMEOUTS[client];
    const caller = { id: client, info: { host: 'host', pid: 1 }, commandTimeout, listening: false };
    const call = { caller, operations: [{ spec, id, doubted, command }], voidAfter: START + commandTimeout };
    return (await table.run(call, START + delay)).answers[0];
  }

  test("counts a resent count-down once, although another client's id is needed for less time", async () => {
    const latch = { name: 'latch', kind: 'latch', weight: 1 };
    await run(latch, 'patient:1', { verb: 'count', set: 2 });
    await run(latch, 'patient:2', { verb: 'count' });
    await run(latch, 'hasty:1', { verb: 'count' });

    const later = { delay: 1000 };
    await run(latch, 'patient:3', { verb: 'count', set: 5 }, later);
    await run(latch, 'patient:2', { verb: 'count' }, later);

    expect((await run(latch, 'patient:4', { verb: 'inspect' }, later)).result.count).toBe(5);
  });

  describe('after a doubted request is withdrawn from a hold that its named owner shares', () => {
    const lock = { name: 'lock', kind: 'lock', owner: 'job' };
    const acquire = { verb: 'acquire', lease: 500, pushedLease: 500, last: false };
    const park = { verb: 'park', condition: 'ready', lease: 500, pushedLease: 500 };
    const withdraw = { verb: 'release', forAll: false };
    const stateAt = async (delay) => (await run(lock, 'patient:0', { verb: 'inspect', full: true }, { delay })).result;

    beforeEach(async () => {
      await run(lock, 'patient:1', acquire);
      await run(lock, 'patient:2', acquire);
      await run(lock, 'patient:1', withdraw, { doubted: true });
      // The release is resent too.
      await run(lock, 'patient:1', withdraw, { doubted: true });
    });

    test('a late copy does not lengthen the hold', async () => {
      expect((await run(lock, 'patient:1', acquire, { delay: 400 })).outcome).toBe('refused');
      expect((await stateAt(400)).holders).toMatchObject([{ id: 'patient:1', timeLeft: 100 }]);
    });

    test.each([
      ['its sharer has left', 'patient:2', withdraw],
      ['the owner has unlocked', 'patient:1', { verb: 'release', forAll: true }],
      ['the hold was forced out', 'patient:1', { verb: 'evict' }],
    ])('a late copy is refused once %s', async (_, id, ending) => {
      expect((await run(lock, id, ending)).outcome).toBe('ok');

      for (const copy of [acquire, park]) expect((await run(lock, 'patient:1', copy)).outcome).toBe('refused');
      expect(await stateAt(0)).toMatchObject({ holders: [], waiters: [] });
    });

    test('a late copy is refused once the hold has lapsed', async () => {
      expect((await run(lock, 'patient:1', acquire, { delay: 9000 })).outcome).toBe('refused');
    });
  });
});
