import { configDefaults, defineConfig } from 'vitest/config';

export default defineConfig({
  // Node 20 cannot parse `await using`, and Vite leaves .js files alone unless told otherwise.
  oxc: { target: 'node20', include: /\/test\/.*\.js$|\.ts$/, exclude: /node_modules/ },
  test: {
    include: ['test/**/*.test.js'],
    exclude: [...configDefaults.exclude, 'test/package/**', 'test/interop/**'],
    globalSetup: 'test/support/global-setup.js',
    // Node itself loads the built package, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
    // Most tests spend their time waiting for a lease or a deadline, so many fit on few cores.
    maxWorkers: 2,
    maxConcurrency: 12,
    testTimeout: 30_000,
    hookTimeout: 30_000,
    dangerouslyIgnoreUnhandledErrors: false,
  },
});
