// The rules are written once in Lua and once in TypeScript. Here both get the same calls at the same times, and
// must agree on every reply, every message, and what each lock then looks like. SEED=<n> runs one seed.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LockTable } from '../../src/backends/memory/lock-table.ts';
import { SpinTable } from '../../src/backends/memory/spin-table.ts';
import { randomStream } from '../chaos/random.js';
import { startServer } from '../support/server.js';
import { CLIENTS, NAMES, PAUSES, RandomCalls } from './random-calls.js';
import { ScriptTable } from './script-table.js';

const START = 1_800_000_000_000;
const CALLS = 250;
const HOURS = 7_200_000;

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

const each = (subject, outcomes) => outcomes.split(' ').map((outcome) => `${subject} ${outcome}`);

test('the script agrees with the memory backend on locks, semaphores, latches and conditions', async () => {
  await expectAgreement(LockTable, 24, [
    ...each('lock acquire', 'granted found queued waiting refused clash late'),
    ...each('semaphore acquire', 'granted found queued waiting refused clash'),
    ...each('latch acquire', 'granted found queued waiting refused clash'),
    ...each('owner acquire', 'granted found queued waiting refused'),
    ...each('group acquire', 'granted refused clash late'),
    ...each('lock renew', 'ok gone'),
    ...each('owner renew', 'ok gone'),
    ...each('lock release', 'ok gone'),
    ...each('owner release', 'ok gone'),
    ...each('lock evict', 'ok gone'),
    ...each('owner evict', 'ok'),
    ...each('lock park', 'waiting found refused clash'),
    ...each('owner park', 'waiting'),
    ...each('lock wake', 'ok gone'),
    ...each('lock signal', 'ok'),
    ...each('latch count', 'ok gone clash'),
    ...each('lock inspect', 'ok clash'),
    ...each('owner inspect', 'ok'),
    ...each('message', 'granted expiring extended evicted'),
    ...each('token', 'acquire renew granted'),
  ]);
}, 120_000);

test('they also agree where a call cannot afford all its work', async () => {
  const late = each('unfinished', 'acquire signal inspect count');
  await expectAgreement(LockTable, 8, [...late, 'message more'], [-1, 0, 2]);
}, 120_000);

test('the script agrees with the memory backend on spin locks', async () => {
  const outcomes = (subject) => [
    ...each(`${subject} acquire`, 'granted found refused'),
    ...each(`${subject} renew`, 'ok gone'),
    ...each(`${subject} release`, 'ok gone'),
    ...each(`${subject} evict`, 'ok'),
    ...each(`${subject} inspect`, 'ok'),
  ];
  await expectAgreement(SpinTable, 3, [...outcomes('lock'), ...outcomes('owner'), 'lock acquire late']);
}, 120_000);

test('the script and the memory backend find the same names by a pattern', async () => {
  const names = ['a', 'b', 'ab', 'a/b', 'a.b', 'a*b', 'a[b', 'a-b', 'a^b', 'a\\b', 'a\nb', 'order:1', 'order:22'];
  const patterns = 'a * a* ? a?b a.b a\\*b a\\[b a\\\\b [ab] [^a] [a-b]* [b-a] a[\\-.]b order:[0-9] *:??'.split(' ');
  const model = new LockTable();
  const call = (operations) => ({ ...inspection(START), operations });
  const command = { verb: 'acquire', lease: 1000, pushedLease: 1000, last: true };
  const acquires = names.map((name, index) => ({ spec: { name, kind: 'lock' }, id: `ann:${index}`, command }));
  await server.admin.flushall();
  await script.run(call(acquires), START);
  model.run(call(acquires), START);

  for (const pattern of patterns) {
    const [{ result }] = model.run(call([{ command: { verb: 'scan', pattern } }]), START).answers;
    expect(result.names, pattern).not.toEqual([]);
    expect(result.names.toSorted(), pattern).toEqual((await script.scan(pattern)).sort());
  }
});

/** `budgets`: the steps that a call may take, if not the usual number. */
async function expectAgreement(Table, seeds, expectedCases, budgets) {
  const reached = new Set();
  if (process.env.SEED) return await runSeed(new Table(), process.env.SEED, reached, budgets);
  for (let seed = 1; seed <= seeds; seed++) await runSeed(new Table(), seed, reached, budgets);
  expect(expectedCases.filter((expected) => !reached.has(expected))).toEqual([]);
}

async function runSeed(model, seed, reached, budgets) {
  const spin = model instanceof SpinTable;
  const random = randomStream('model', seed);
  const calls = new RandomCalls(random, spin);
  let now = START;

  async function setSubscribed(client, subscribed) {
    model.subscribers[subscribed ? 'add' : 'delete'](client);
    await script.setSubscribed(client, subscribed);
  }

  async function compare(call, context, steps) {
    const expected = comparable(model.run(call, now, steps));
    expect(comparable(await script.run(call, now, spin, steps)), context).toEqual(expected);
    return expected;
  }

  async function compareStates(context) {
    const { answers } = await compare(inspection(now), context);
    expect((await script.keys()).sort(), context).toEqual(model.names(now).sort());
    return Object.fromEntries(NAMES.map((name, index) => [name, answers[index].result]));
  }

  await server.admin.flushall();
  for (const client of CLIENTS) await setSubscribed(client, true);
  let states = await compareStates();
  for (let step = 0; step < CALLS; step++) {
    now += random.chance(0.004) ? HOURS : random.pick(PAUSES);
    if (random.chance(0.1)) await setSubscribed(random.pick(CLIENTS), random.chance(0.75));
    const call = budgets && random.chance(0.1) ? calls.crowd(now, states) : calls.next(now, states);
    const context = `seed ${seed}, call ${step}, at ${now - START} ms: ${JSON.stringify(call)}`;
    const steps = budgets && random.pick(budgets);
    for (const name of casesIn(call, await compare(call, context, steps))) reached.add(name);
    states = await compareStates(context);
  }

  now += HOURS;
  states = await compareStates(`seed ${seed}, at the end`);
  expect(model.names(now).filter((name) => states[name].count === 0)).toEqual([]);
}

function inspection(now) {
  const command = { verb: 'inspect', full: true };
  const operations = NAMES.map((name) => ({ spec: { name, kind: 'lock' }, id: 'ann:0', doubted: false, command }));
  return { caller: { id: 'ann', commandTimeout: 1000, listening: true }, operations, voidAfter: now };
}

/** Messages are in no order. What a name was last used as means nothing once it is free. */
function comparable({ answers, messages }) {
  const isFree = ({ used, count, waiters }) => used + count + waiters.length === 0;
  const orderOf = ({ kind, id, checkIn, lease }) => `${id} ${kind} ${checkIn ?? lease}`;
  return {
    answers: answers.map((answer) => {
      if (answer instanceof Error) return { clash: /in use as (.*?)\./.exec(answer.message)[1] };
      if (!answer.result || !isFree(answer.result)) return answer;
      return { ...answer, result: { ...answer.result, kind: undefined, capacity: undefined } };
    }),
    messages: messages.toSorted((a, b) => orderOf(a).localeCompare(orderOf(b))),
  };
}

function* casesIn({ operations }, { answers, messages }) {
  for (const [index, { spec, command }] of operations.entries()) {
    const answer = answers[index];
    const subject = command.group ? 'group' : spec.owner ? 'owner' : spec.kind;
    if (answer === 'late' && answers.some((other) => other !== 'late')) yield `unfinished ${command.verb}`;
    yield `${subject} ${command.verb} ${answer.clash ? 'clash' : (answer.outcome ?? answer)}`;
    if (answer.token) yield `token ${command.verb}`;
  }
  if (messages.some(({ id }) => id.endsWith(':more'))) yield 'message more';
  for (const { kind, token } of messages) yield token ? `token ${kind}` : `message ${kind}`;
}
