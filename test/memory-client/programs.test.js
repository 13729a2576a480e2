import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

async function outputOf(program, ...flags) {
  const file = fileURLToPath(new URL(`../support/programs/${program}`, import.meta.url));
  return (await promisify(execFile)(process.execPath, [...flags, file], { timeout: 20_000 })).stdout;
}

test.for([
  ['the ES module', '--experimental-require-module'],
  ['the CommonJS build', '--no-experimental-require-module'],
])("%s shares the main entry point's classes, and lets the process exit", async ([, flag]) => {
  expect(await outputOf('memory-exit.cjs', flag)).toBe('true true\n');
});

test("it follows node:test's fake timers", async () => {
  expect(await outputOf('memory-node-test.js', '--test-reporter=tap')).toMatch(/^# pass 1$/m);
});
