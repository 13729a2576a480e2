import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { run } from './run.js';

const { apps, tools } = inject('installed');

test("the memory client works under Jest's fake timers", async () => {
  const [{ app }] = apps;
  const jest = [join(tools, 'jest/bin/jest.js'), '--json', '--no-watchman', '--cacheDirectory', join(app, '.jest')];
  const output = await run(app, [process.execPath, ...jest, '--testMatch', '**/memory.jest.cjs']);
  expect(JSON.parse(output)).toMatchObject({ success: true, numPassedTests: 2 });
});
