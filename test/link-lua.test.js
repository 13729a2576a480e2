// The linker that makes one script of the Lua modules. What it links is run on a real server.
import { expect } from 'vitest';
import { linkLua } from '../build/link-lua.js';
import { testOn } from './support/fixtures.js';

const test = testOn();

const link = (modules, interfaces) => linkLua('main', (name) => modules[name].join('\n'), interfaces);
const requiring = (name) => `local ${name} = require('${name}')`;
const moduleOf = (name, ...lines) => [`local ${name} = {}`, ...lines, `return ${name}`];

const counter = moduleOf(
  'counter',
  'local STEP = 2',
  'counter.START = 10',
  'counter.value = counter.START',
  'function counter.add()',
  '  counter.value = counter.value + STEP',
  'end',
);

test('a module is made once, and all who require it see its members change', async ({ redis }) => {
  const twice = [requiring('counter'), ...moduleOf('twice', 'function twice.add() counter.add() counter.add() end')];
  const main = [requiring('counter'), requiring('twice'), 'twice.add()', 'return { counter.START, counter.value }'];
  expect(await redis.server.admin.eval(link({ main, counter, twice }), 0)).toEqual([10, 14]);
});

test("strings, fields and table keys keep their text, and a module's locals stay its own", async ({ redis }) => {
  const main = [
    requiring('counter'),
    'local STEP = 5',
    "local box = { counter = { value = 'counter.value -- STEP' }, STEP = 1 } -- counter.missing",
    'counter.add()',
    'return { box.counter.value, box.STEP, STEP, counter.value }',
  ];
  expect(await redis.server.admin.eval(link({ main, counter }), 0)).toEqual(['counter.value -- STEP', 1, 5, 12]);
});

test('an indented require runs its module only when that line is reached', async ({ redis, name }) => {
  const noisy = moduleOf('noisy', "noisy.loads = redis.call('INCR', KEYS[1])");
  const main = ["if ARGV[1] == 'load' then", `  ${requiring('noisy')}`, '  return noisy.loads', 'end', 'return (0)'];
  const run = (argument) => redis.server.admin.eval(link({ main, noisy }), 1, name, argument);
  expect([await run('skip'), await run('load'), await run('skip'), await run('load')]).toEqual([0, 1, 0, 2]);
});

test('an interface is the module that the script chooses', async ({ redis }) => {
  const main = [requiring('mode'), 'return mode.NAME'];
  const modules = { main, a: moduleOf('mode', "mode.NAME = 'a'"), b: moduleOf('mode', "mode.NAME = 'b'") };
  for (const mode of ['a', 'b']) expect(await redis.server.admin.eval(link(modules, { mode }), 0)).toBe(mode);
});

test('what could not work once linked is refused', () => {
  for (const [lines, message] of [
    [['counter.subtract()'], 'counter.subtract is not a member'],
    [['local whole = counter'], 'counter is not a member'],
    [['counter.value = 0'], 'only its own module may set counter.value'],
    [['if KEYS[1] then KEYS[1], counter.value = 0, 0 end'], 'only its own module may set counter.value'],
    [['function counter.add() end'], 'only its own module may set counter.add'],
    [["require('counter').add()"], 'a require must read'],
    [[requiring('main')], 'main is on a cycle'],
    [['do', `  ${requiring('inner')}`, 'end', 'do', `  ${requiring('inner')}`, 'end'], 'inner is out of reach'],
  ]) {
    const main = [requiring('counter'), ...lines];
    expect(() => link({ main, counter, inner: moduleOf('inner') })).toThrow(message);
  }
});
