// The rules in processes that differ from the usual one. Rule 5 is here; the package test runs it on Bun and Deno.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect } from 'vitest';
import { testOn } from '../support/fixtures.js';

/** `seenBy(program, ...args)` runs a file of programs/, and resolves to the JSON that it prints. */
const test = testOn().extend({
  seenBy: async ({ redis, name }, use) =>
    use(async (program, ...args) => {
      const file = fileURLToPath(new URL(`programs/${program}.js`, import.meta.url));
      const command = [file, redis.target, name, ...args];
      return JSON.parse((await promisify(execFile)(process.execPath, command, { timeout: 20_000 })).stdout);
    }),
});

describe.concurrent('a process', () => {
  test('without promise hooks has withLock and Hold in full, and unlock where that is exact', async ({ seenBy }) => {
    expect(await seenBy('without-hooks')).toEqual({
      nested: 2,
      order: ['holder', 'job'],
      run: 'entered',
      inTurn: Array(3).fill([true, 'done']),
      overlapped: [expect.stringMatching(/^NotHeldError: .*hold\.release\(\)/), true],
      locked: false,
    });
  });

  test('with Bluebird as its Promise keeps the rules', async ({ seenBy }) => {
    expect(await seenBy('global-bluebird')).toEqual({
      careless: 'NotHeldError',
      held: [true, true],
      nested: 2,
      locked: false,
    });
  });

  test('reads no stack outside a hold of the name, and has no hooks while it is idle', async ({ seenBy }) => {
    expect(await seenBy('cost')).toEqual({
      hooksForWithLock: false,
      readsOutside: 0,
      hooksForLock: true,
      readsInside: true,
      heldAfterIdle: true,
      hooksAfterClose: false,
    });
  });

  for (const how of [
    'an async function',
    'two async functions',
    'Promise.all',
    'a callback of then',
    'a chain of thens',
  ]) {
    test(`gets its very first hold back through ${how}`, async ({ seenBy }) => {
      expect(await seenBy('first-use', how)).toEqual({ held: true, stranger: false, entered: true, locked: false });
    });
  }
});
