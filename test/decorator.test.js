import { LockLostError, LockTimeoutError, locked } from 'redis-baton';
import { describe, expect } from 'vitest';
import { compiled } from './support/compile.js';
import { testOn } from './support/fixtures.js';
import { canTake, criticalSection } from './support/observers.js';
import { abortOf, gate, inParallel } from './support/waiting.js';

const ACCOUNTS = 'test/decorator/accounts.ts';
const BOTH = [ACCOUNTS, 'test/decorator/types.ts'];
const onRedis = testOn();

describe.for([
  { kind: 'standard', files: [...BOTH, 'test/decorator/standard-types.ts'], flags: [] },
  { kind: 'legacy', files: BOTH, flags: ['--experimentalDecorators'] },
])('as a $kind decorator', ({ files, flags }) => {
  const load = compiled(files, flags);
  const test = onRedis.extend({
    sample: async ({ task: _ }, use) => use(await load(ACCOUNTS)),
    accounts: async ({ sample, client, name }, use) => use(new sample.Accounts(client, name)),
  });

  test('calls for one name take turns, across instances and clients', async ({ sample, accounts, other, name }) => {
    const instances = [accounts, new sample.Accounts(other, name)];
    const section = criticalSection();
    await inParallel(12, (index) => instances[index % 2].use('a', () => section.pass()));
    expect(section).toMatchObject({ passes: 12, mostInside: 1 });
  });

  test('calls for different names run side by side', async ({ accounts }) => {
    const { open, opened } = gate();
    const [first] = await Promise.all([accounts.use('a', () => opened), accounts.use('b', () => open('met'))]);
    expect(first).toBe('met');
  });

  test('the method keeps its this, arguments, result and name', async ({ accounts, name }) => {
    expect(await accounts.use('a', (full) => full)).toBe(`${name}:a`);
    expect(accounts.use.name).toBe('use');
  });

  test('locked methods call each other, through a multi-lock too', async ({ accounts, name }) => {
    expect(await accounts.use('a', () => accounts.use('a', () => 'inner'))).toBe('inner');
    expect(await accounts.transfer('b', 'a')).toEqual([`${name}:b`, `${name}:a`]);
  });

  test("the method's error comes through, and the lock is free", async ({ accounts, other, name }) => {
    const failure = new Error('work');
    await expect(accounts.use('a', () => Promise.reject(failure))).rejects.toBe(failure);
    expect(await canTake(other.getLock(`${name}:a`))).toBe(true);
  });

  test('a method that cannot have the lock in time does not run', async ({ accounts, other, name }) => {
    await other.getLock(name).lock();
    await expect(accounts.briefly(name, expect.unreachable)).rejects.toThrow(LockTimeoutError);
  });

  test('a method can find its hold, and rejects if it outlives its lease', async ({ accounts, client, name }) => {
    await client.inspect(name);
    const outlive = () => abortOf(client.getLock(name).currentHold().signal);
    await expect(accounts.briefly(name, outlive)).rejects.toThrow(LockLostError);
  });

  test('static methods and stacked decorators work', async ({ sample, client, name }) => {
    const Reports = sample.reportsOf(client, name);
    expect(await Reports.heading()).toEqual(['daily', true]);
    expect(await new Reports().build()).toEqual([true, true]);
  });

  test('a bad name or a missing client rejects the call, and never throws', async ({ sample, accounts }) => {
    await expect(accounts.briefly(undefined, expect.unreachable)).rejects.toThrow(TypeError);
    await expect(new sample.Accounts(undefined, 'bank').use('a', expect.unreachable)).rejects.toThrow(/not a client/);
  });

  test('anything but a method is refused when the class is defined', ({ sample, client }) => {
    expect(() => sample.decorateGetter(client)).toThrow(/goes on a method/);
  });
});

onRedis('bad options are refused before there is a method to call', ({ client }) => {
  expect(() => locked('name')).toThrow(/needs the client option/);
  expect(() => locked('', { client })).toThrow(/name/);
  expect(() => locked('name', { client, wiat: 1 })).toThrow(/wiat/);
  expect(() => locked('name', { client, lease: '5s' })).toThrow(/lease/);
});
