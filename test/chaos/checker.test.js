import { execFile } from 'node:child_process';
import { mkdtemp, rm, truncate } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { failureOf } from '../support/waiting.js';
import { check, total } from './checker.js';
import { EVERY_SEAT, HELD, openHistory, readHistory } from './history.js';
import { CAPACITY, lockTypes } from './lock-types.js';
import { defaultSeatOf, FRESH, keyOf, LATCH_COUNT, NOTICE, nameOf, PERMITS, TOKEN_LIFETIME } from './settings.js';

const base = { type: 0, grant: true, resource: 0, weight: CAPACITY, mark: 0 };
const held = (seat, from, to, more) => ({ ...base, seat, from, to, ...more });
const read = { weight: 1 };
/** Made at `from`, and known to be queued 1 ms later. */
const asked = (seat, from, to, more) => held(seat, from, to, { mark: from + 1, ...more });
const as = (title, more) => {
  const { index, weight } = lockTypes.find((type) => type.title === title);
  return { type: index, weight, ...more };
};
const fenced = (seat, from, token, more) => held(seat, from, from + 1, as('fenced', { mark: token, ...more }));
const countDowns = (latch, times) => times.map((from) => ({ mark: latch, from }));
const allButOne = Array(LATCH_COUNT - 1).fill(1);
const tokenKey = { key: keyOf(nameOf(0)), ttl: TOKEN_LIFETIME - 1, isLocked: false };
/** A default hold that was asked for at `from`, and looked at again much later. */
const kept = (from, more) => ({ name: 'a', fault: 'f', from, to: from + 1, auditedAt: from + 9000, ...more });
const span = (from, to) => ({ seat: EVERY_SEAT, from, to });
/** Resource 2 is at the table of seats 0 and 1. */
const atPair = (seat, from, to) => held(seat, from, to, { resource: 2 });
const longWait = [atPair(0, 10_000, 20_000)];

const good = {
  held: lockTypes.map(({ index, fenced }) =>
    held(index % 2, index, index + 1, { type: index, mark: fenced ? index : 0 }),
  ),
  counted: countDowns(1, [...allButOne, 2]),
  passed: [{ seat: 0, mark: 1, to: 3 }],
  resumed: [held(0, 0, 1)],
  ordered: [asked(0, 0, 20), asked(1, 5, 30)],
  disturbed: [],
  refused: [],
  waited: [held(0, 0, 200)],
  paused: [],
  wiped: [],
  full: [],
  kept: [kept(0)],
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
  return total([check(history)]).results.flatMap(({ name, violations }) => (violations.length > 0 ? [name] : []));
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
      { held: [PERMITS - 1, 1, 1].map((count, seat) => held(seat, 100, 110, as(`${count}-permit`))) },
    ],
    ['overtaking', 'order', { ordered: overtaking }],
    ['a reader overtaking a writer', 'order', { ordered: [asked(0, 100, 130), asked(1, 105, 120, read)] }],
    ["overtaking during another client's fault", 'order', { ordered: overtaking, disturbed: [held(2, 90, 140)] }],
    ['overtaking between faults', 'order', { ordered: overtaking, disturbed: [held(0, 90, 99), held(0, 125, 140)] }],
    ['a waiter that is never served', 'service', { waiting: [{ seat: 1, mark: 7 }] }],
    ['a key that stays', 'leftovers', { keysLeft: [{ key: 'baton:{a}', ttl: 100 }] }],
    ["a token's key that never expires", 'leftovers', { keysLeft: [{ ...tokenKey, ttl: -1 }] }],
    ["a token's key that outlasts its hour", 'leftovers', { keysLeft: [{ ...tokenKey, ttl: 2 * TOKEN_LIFETIME }] }],
    ["a token's key that is still held", 'leftovers', { keysLeft: [{ ...tokenKey, isLocked: true }] }],
    ['a lasting key that never had a token', 'leftovers', { keysLeft: [{ ...tokenKey, key: keyOf(nameOf(1)) }] }],
    ['a token that is given twice', 'fencing', { held: [fenced(0, 100, 500), fenced(1, 110, 500)] }],
    [
      'a token that falls across a plain hold',
      'fencing',
      { held: [fenced(0, 120, 499), held(1, 110, 111), fenced(0, 100, 500)] },
    ],
    ['a fenced grant without a token', 'fencing', { held: [fenced(0, 100, 0, { resource: 1 })] }],
    ['a token that is no safe integer', 'fencing', { held: [fenced(0, 100, 2 ** 53)] }],
    ['a token on a plain grant', 'fencing', { held: [held(0, 100, 110, { mark: 500 })] }],
    [
      'a passage before the last countDown',
      'latches',
      { counted: countDowns(2, [...allButOne, 9]), passed: [{ seat: 0, mark: 2, to: 8 }] },
    ],
    ["a passage on another latch's countDowns", 'latches', { passed: [{ seat: 0, mark: 2, to: 8 }] }],
    ['a condition that returns without the lock', 'conditions', { resumed: [held(0, 100, 110, { grant: false })] }],
    [
      'a condition that returns while another holds',
      'exclusion',
      { held: [held(0, 100, 110), held(1, 105, 106, as('condition'))] },
    ],
    [
      'a RedLock beside a majority of its members',
      'exclusion',
      { held: [held(0, 100, 110, as('red')), held(1, 105, 106, as('majority'))] },
    ],
    ['two spinners', 'exclusion', { held: [held(0, 100, 110, as('spin')), held(1, 105, 106, as('owned spin'))] }],
    ['two named owners', 'exclusion', { held: [held(0, 100, 110, as('owned')), held(0, 105, 106, as('owned'))] }],
    ['a wait for a lock that nobody holds', 'stalls', { waited: [atPair(0, 10_000, 10_001 + NOTICE)] }],
    [
      'an idle time between two holds',
      'stalls',
      { waited: longWait, held: [atPair(1, 9000, 12_000), atPair(1, 14_000, 20_000)] },
    ],
    ['a stall while another lock is busy', 'stalls', { waited: longWait, held: [held(1, 10_000, 20_000)] }],
    ['a stall that outlasts its pause', 'stalls', { waited: longWait, paused: [span(9000, 19_999 - NOTICE)] }],
    ['a stall before a pause', 'stalls', { waited: longWait, paused: [span(12_000, 20_000)] }],
    ["a stall during a stranger's fault", 'stalls', { waited: longWait, paused: [held(2, 9000, 20_000)] }],
    ['a stall during a fault that allows no pause', 'stalls', { waited: longWait, disturbed: [span(9000, 20_000)] }],
    [
      "a default client's stall during a seat's fault",
      'stalls',
      { waited: [held(defaultSeatOf(FRESH), 10_000, 20_000, { resource: FRESH })], paused: [held(0, 9000, 20_000)] },
    ],
    ['a default hold that is lost', 'durability', { kept: [kept(100, { lostAt: 200 })] }],
    ['a default hold that a rival gets too', 'durability', { kept: [kept(100, { isTaken: true })] }],
    ['a holder that never hears of a flush', 'durability', { kept: [kept(10_000)], wiped: [span(11_000, 11_001)] }],
    [
      'a holder that hears of a flush late',
      'durability',
      { kept: [kept(10_000, { lostAt: 11_002 + NOTICE })], wiped: [span(11_000, 11_001)] },
    ],
    ['a grant from a server that may evict', 'durability', { kept: [kept(12_000)], full: [span(10_000, 13_000)] }],
    [
      'two writers long after a flush',
      'exclusion',
      { held: [held(0, 10_000, 13_000), held(1, 12_000, 12_001)], wiped: [span(10_100, 10_101)] },
    ],
    [
      'a refusal by a server with room',
      'conduct',
      { refused: [held(0, 15_000, 15_001)], full: [span(10_000, 13_000)] },
    ],
    ['a crash', 'conduct', { surprises: ['client 0: crashed with 1'] }],
  ])('rejects %s', (_, name, records) => {
    expect(failuresWith(records)).toEqual([name]);
  });

  test.each([
    ['a good history', {}],
    ['readers together', { held: [held(0, 100, 110, read), held(1, 105, 120, read)] }],
    ['every permit in use', { held: [2, 2, 1].map((count, seat) => held(seat, 100, 110, as(`${count}-permit`))) }],
    ["a token's key that will expire", { keysLeft: [tokenKey] }],
    ['one token in the slices of one grant', { held: [fenced(0, 100, 500), fenced(0, 101, 500, { grant: false })] }],
    ['a lower token on another lock', { held: [fenced(0, 100, 500), fenced(0, 110, 499, { resource: 1 })] }],
    [
      'a hold lost to a fault as its condition returns',
      { resumed: [held(0, 100, 110, { grant: false })], disturbed: [held(0, 105, 120)] },
    ],
    ['writers of different locks', { held: [held(0, 100, 110), held(1, 105, 120, { resource: 1 })] }],
    ['readers that resume in any order', { ordered: overtaking.map((request) => ({ ...request, ...read })) }],
    ['requests that raced to the queue', { ordered: [asked(0, 100, 130, { mark: 106 }), asked(1, 105, 120)] }],
    ['an idle time of one check-in', { waited: [atPair(0, 10_000, 10_000 + NOTICE)] }],
    ['a long wait for a lock that is held', { waited: longWait, held: [atPair(1, 10_000, 20_000)] }],
    [
      "a long wait while the table's other name is held",
      { waited: longWait, held: [held(1, 10_000, 20_000, { resource: 3 })] },
    ],
    ['a stall within its pause', { waited: longWait, paused: [span(9000, 20_000 - NOTICE)] }],
    [
      'a stall through two faults in a row',
      { waited: longWait, paused: [held(1, 9000, 15_000), span(15_500, 20_000)] },
    ],
    [
      'a holder that hears of a flush in time',
      { kept: [kept(10_000, { lostAt: 12_000 })], wiped: [span(11_000, 11_001)] },
    ],
    ['a grant before the client has seen the server fill', { kept: [kept(10_500)], full: [span(10_000, 13_000)] }],
    [
      'two writers just after a flush',
      { held: [held(0, 10_000, 11_000), held(1, 10_200, 10_201)], wiped: [span(10_100, 10_101)] },
    ],
    ['a refusal by a full server', { refused: [held(0, 12_000, 12_001)], full: [span(10_000, 13_000)] }],
    ['a place lost to a fault', { ordered: overtaking, disturbed: [held(0, 110, 111)] }],
    ['a place lost to a failover', { ordered: overtaking, disturbed: [held(EVERY_SEAT, 90, 101)] }],
  ])('accepts %s', (_, records) => {
    expect(failuresWith(records)).toEqual([]);
  });

  test.each([
    [['exclusion'], { held: good.held.map((slice) => ({ ...slice, seat: 0 })) }],
    [['order'], { disturbed: [held(EVERY_SEAT, 0, 1000)] }],
    [['latches'], { passed: [] }],
    [['conditions'], { resumed: [] }],
    [['durability'], { kept: [] }],
    [['stalls'], { waited: [] }],
    [['service'], { waiting: [] }],
    [['leftovers'], { keysInUse: [] }],
    [['coverage'], { held: good.held.slice(1) }],
    [['exclusion', 'fencing', 'conduct', 'coverage'], { held: [] }],
  ])('fails %s with nothing to check', (names, lists) => {
    expect(failuresOf({ ...good, ...lists })).toEqual(names);
  });
});

test('a history whose writer died in mid-record keeps the records before it', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'baton-history-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const history = openHistory(dir, 'client');
  const slice = held(3, 1e9 + 0.001, 1e9 + 0.002, { type: 2, resource: 300, mark: Number.MAX_SAFE_INTEGER });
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
  expect(stdout).toMatch(/latches: FAILED.*\n +client \d passed /);
  expect(code).toBe(1);
});
