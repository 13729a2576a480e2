import { configDefaults, defineConfig } from 'vitest/config';
import { SlowFirst } from './test/support/sequencer.js';

const ELSEWHERE = [...configDefaults.exclude, 'test/package/**', 'test/interop/**'];

/** These files need a process of their own: they replace modules or clocks, watch the process, or call `vi.setConfig`. */
const ISOLATED = [
  'test/memory-client/{client,other-types}.test.js',
  'test/ownership/hangs.test.js',
  'test/{recipes,red-lock}.test.js',
  'test/faults/{server,wake-ups}.test.js',
];

export default defineConfig({
  // Node 20 cannot parse `await using`, and Vite leaves .js files alone unless told otherwise.
  oxc: { target: 'node20', include: /\/test\/.*\.js$|\.ts$/, exclude: /node_modules/ },
  test: {
    projects: [
      { extends: true, test: { name: 'isolated', include: ISOLATED, exclude: ELSEWHERE } },
      // Loading and compiling everything anew would cost most files more than their tests do.
      {
        extends: true,
        test: { name: 'shared', isolate: false, include: ['test/**/*.test.js'], exclude: [...ELSEWHERE, ...ISOLATED] },
      },
    ],
    globalSetup: 'test/support/global-setup.js',
    // Node itself loads the built package, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
    // Most tests spend their time waiting for a lease or a deadline, so many fit on few cores.
    maxWorkers: 7,
    maxConcurrency: 12,
    sequence: { sequencer: SlowFirst },
    // Fewer collections, and no helper threads that compete with other workers.
    execArgv: ['--min-semi-space-size=32', '--max-semi-space-size=32', '--single-threaded-gc'],
    testTimeout: 30_000,
    hookTimeout: 30_000,
    dangerouslyIgnoreUnhandledErrors: false,
  },
});
