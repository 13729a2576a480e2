// A short run, and the simulator's own promises. `npm run test:simulator` is the long run.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { loadProduct } from './bundle.js';

const RUN = fileURLToPath(new URL('run.js', import.meta.url));

function simulator(...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, [RUN, ...args], (error, stdout, stderr) => {
      resolve({ exitCode: error?.code ?? 0, output: stdout + stderr });
    });
  });
}

describe.concurrent('the simulator', () => {
  test('finds nothing wrong in 200 seeds', async () => {
    const { exitCode, output } = await simulator('--seeds', '200');
    expect(output).toMatch(/^200 seeds in .* s, of which 0 failed$/m);
    expect(exitCode).toBe(0);
  });

  test('prints the seed of a failure, which replays exactly in a process of its own', async () => {
    const search = await simulator('--seeds', '300', '--plant', 'shared-grant');
    const [failure, command] = /^seed \d+ breaks exclusion .*\n {2}replay: npm run test:simulator -- (.*)$/m.exec(
      search.output,
    );
    const replays = await Promise.all([1, 2].map(() => simulator(...command.split(' '))));

    expect([search.exitCode, replays[0].exitCode]).toEqual([1, 1]);
    expect(replays[0].output).toContain(failure);
    expect(replays[0].output).toMatch(/server 0 runs .*"verb":"park"/);
    expect(replays[1]).toEqual(replays[0]);
  });

  test('fails when a planted fault is not caught', async () => {
    const { exitCode, output } = await simulator('--planted', '--seeds', '1');
    expect([exitCode, output]).toEqual([1, expect.stringContaining('shared-grant: NOT CAUGHT')]);
  });

  test('refuses a patch that matches nothing, or more than one place', async () => {
    for (const from of ['no such code', 'this.']) {
      await expect(loadProduct([{ file: 'core/lease.ts', from, to: '' }])).rejects.toThrow('no longer applies');
    }
  });
});
