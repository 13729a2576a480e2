import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/package/*.test.js'],
    globalSetup: ['test/support/global-setup.js', 'test/package/install.js'],
    maxWorkers: 2,
    testTimeout: 120_000,
  },
});
