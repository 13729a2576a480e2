import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startServer } from './support/server.js';

const EXAMPLES = new URL('../docs/examples/', import.meta.url);
const examples = readdirSync(EXAMPLES, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

test('the index lists exactly the examples that there are', () => {
  const index = readFileSync(new URL('README.md', EXAMPLES), 'utf8');
  const listed = [...index.matchAll(/^\| \[(.+?)\]/gm)].map(([, example]) => example);
  expect(listed.toSorted()).toEqual(examples.toSorted());
});

test.for(examples)('%s passes its own checks and leaves no lasting key', async (example, { signal }) => {
  const { url, admin, stop } = await startServer();
  onTestFinished(stop);

  const main = fileURLToPath(new URL(`${example}/main.js`, EXAMPLES));
  const env = { ...process.env, REDIS_URL: url };
  const { stdout } = await promisify(execFile)(process.execPath, [main], { env, signal });

  expect(stdout).toMatch(/All checks passed\.\n$/);
  for (const key of await admin.keys('*')) {
    expect(key).toMatch(/^baton-example:/);
    expect(await admin.pttl(key), `the time to live of ${key}`).not.toBe(-1);
  }
});
