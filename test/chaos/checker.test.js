import { execFile } from 'node:child_process';
import { mkdtemp, rm, truncate } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { failureOf } from '../support/waiting.js';
import { check } from './checker.js';
import { EVERY_SEAT, HELD, openHistory, readHistory } from './history.js';
import { CAPACITY, lockTypes } from './lock-types.js';

const base = { type: 0, grant: true, resource: 0, weight: CAPACITY, mark: 0 };
const held = (seat, from, to, more) => ({ ...base, seat, from, to, ...more });
const read = { weight: 1 };
/** Made at `from`, and known to be queued 1 ms later. */
const asked = (seat, from, to, more) => held(seat, from, to, { mark: from + 1, ...more });

const good = {
  held: lockTypes.map(({ index }) => held(index % 2, index * 10, index * 10 + 10, { type: index })),
  ordered: [asked(0, 0, 20), asked(1, 5, 30)],
  disturbed: [],
  unconfirmed: [],
  waiting: [{ seat: 0, mark: 7 }],
  served: [{ seat: 0, mark: 7 }],
  keysInUse: ['baton:{a}'],
  keysLeft: [],
  surprises: [],
};

/** The checks that fail once `records` are added to a good history. */
function failuresWith(records) {
  const added = Object.entries(records).map(([list, more]) => [list, [...good[list], ...more]]);
  return failuresOf({ ...good, ...Object.fromEntries(added) });
}

function failuresOf(history) {
  return check(history).flatMap(({ name, violations }) => (violations.length > 0 ? [name] : []));
}

const overtaking = [asked(0, 100, 130), asked(1, 105, 120)];

describe('the checker', () => {
  test.each([
    ['two writers', 'exclusion', { held: [held(0, 100, 110), held(1, 109.999, 120)] }],
    ['two writers in one client', 'exclusion', { held: [held(0, 100, 110), held(0, 105, 106)] }],
    ['a reader inside a writer', 'exclusion', { held: [held(0, 100, 110), held(1, 105, 106, read)] }],
    [
      'a writer inside the longer of two readers',
      'exclusion',
      { held: [held(0, 100, 150, read), held(1, 101, 102, read), held(2, 110, 111)] },
    ],
    [
      'more permits than there are',
      'exclusion',
      { held: [0, 1, 2].map((n) => held(n, 100, 110, { weight: CAPACITY / 2 })) },
    ],
    ['overtaking', 'order', { ordered: overtaking }],
    ['a reader overtaking a writer', 'order', { ordered: [asked(0, 100, 130), asked(1, 105, 120, read)] }],
    ["overtaking during another client's fault", 'order', { ordered: overtaking, disturbed: [held(2, 90, 140)] }],
    ['overtaking between faults', 'order', { ordered: overtaking, disturbed: [held(0, 90, 99), held(0, 125, 140)] }],
    ['a waiter that is never served', 'service', { waiting: [{ seat: 1, mark: 7 }] }],
    ['a key that stays', 'leftovers', { keysLeft: ['baton:{a}'] }],
    [
      'a ReplicationError after the faults',
      'conduct',
      { unconfirmed: [held(0, 100, 150)], disturbed: [held(EVERY_SEAT, 90, 140)] },
    ],
    ['a crash', 'conduct', { surprises: ['client 0: crashed with 1'] }],
  ])('rejects %s', (_, name, records) => {
    expect(failuresWith(records)).toEqual([name]);
  });

  test.each([
    ['a good history', {}],
    ['readers together', { held: [held(0, 100, 110, read), held(1, 105, 120, read)] }],
    ['writers of different locks', { held: [held(0, 100, 110), held(1, 105, 120, { resource: 1 })] }],
    ['readers that resume in any order', { ordered: overtaking.map((request) => ({ ...request, ...read })) }],
    ['requests that raced to the queue', { ordered: [asked(0, 100, 130, { mark: 106 }), asked(1, 105, 120)] }],
    [
      'a ReplicationError during a failover',
      { unconfirmed: [held(0, 100, 130)], disturbed: [held(EVERY_SEAT, 90, 140)] },
    ],
    ['a place lost to a fault', { ordered: overtaking, disturbed: [held(0, 110, 111)] }],
    ['a place lost to a failover', { ordered: overtaking, disturbed: [held(EVERY_SEAT, 90, 101)] }],
  ])('accepts %s', (_, records) => {
    expect(failuresWith(records)).toEqual([]);
  });

  test.each([
    [['exclusion'], { held: good.held.map((slice) => ({ ...slice, seat: 0 })) }],
    [['order'], { disturbed: [held(EVERY_SEAT, 0, 1000)] }],
    [['service'], { waiting: [] }],
    [['leftovers'], { keysInUse: [] }],
    [['coverage'], { held: good.held.slice(1) }],
    [['exclusion', 'conduct', 'coverage'], { held: [] }],
  ])('fails %s with nothing to check', (names, lists) => {
    expect(failuresOf({ ...good, ...lists })).toEqual(names);
  });
});

test('a history whose writer died in mid-record keeps the records before it', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'baton-history-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const history = openHistory(dir, 'client');
  const slice = held(3, 1e9 + 0.001, 1e9 + 0.002, { type: 2, resource: 300 });
  history.write(HELD, slice);
  history.write(HELD, held(3, 2e9, 3e9));
  history.flush();
  await truncate(join(dir, 'client.history'), 50);
  expect(readHistory(dir).held).toEqual([slice]);
});

test("a run in which locks are deleted behind their holders' backs fails", async () => {
  const args = [fileURLToPath(new URL('run.js', import.meta.url)), '--sabotage', '--topology', 'standalone'];
  const { code, stdout } = await failureOf(promisify(execFile)(process.execPath, args));
  expect(stdout).toMatch(/exclusion: FAILED.*\n +held at once: /);
  expect(code).toBe(1);
});
