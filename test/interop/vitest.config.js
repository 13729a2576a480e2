import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/interop/*.test.js'],
    globalSetup: ['test/interop/build-java.js', 'test/support/global-setup.js'],
    // Node itself loads the built package, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
    maxConcurrency: 24,
    testTimeout: 40_000,
    hookTimeout: 60_000,
  },
});
