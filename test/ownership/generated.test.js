// Runs generated programs. For many more of them: npm run test:ownership
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';

const MAIN = fileURLToPath(new URL('generator/main.js', import.meta.url));

/** A process of its own runs the programs, so that they meet no transform and no other client. */
function generate(options) {
  return new Promise((resolve) => {
    execFile(process.execPath, [MAIN, ...options.split(' ')], (error, stdout, stderr) => {
      const outcomes = JSON.parse(stdout.match(/^\{".*\}$/m)?.[0] ?? '{}');
      resolve({ code: error?.code ?? 0, output: stdout + stderr, outcomes });
    });
  });
}

describe.concurrent('generated programs', { timeout: 120_000 }, () => {
  test('follow the rules', async () => {
    const { code, output, outcomes } = await generate('--seeds 150 --show 1');
    expect(code, output).toBe(0);
    expect(outcomes.ok).toBeGreaterThan(135);
  });

  test('follow them as the only client, with the promise hooks just switched on', async () => {
    const { code, output, outcomes } = await generate('--from 1001 --seeds 30 --concurrency 1 --show 1');
    expect(code, output).toBe(0);
    expect(outcomes.ok).toBeGreaterThan(25);
  });

  test('find each kind of fault in version 0.1.0', async () => {
    const { code, output, outcomes } = await generate('--released --seeds 140 --patience 5000 --show 0');
    expect(code, output).toBe(1);
    expect(Object.keys(outcomes), output).toEqual(
      expect.arrayContaining(['two inside', 'freed by another', 'left held', 'silent hang']),
    );
  });
});
