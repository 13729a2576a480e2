import { expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { run } from './support/processes.js';

const test = testOn().extend({ run });

// Keeping even one hold or frame per round would cost more than this.
const NOISE_IN_BYTES_PER_ROUND = 50;

for (const style of ['lock and unlock', 'withLock', 'new names', 're-entry', 'refused', 'hand over hand']) {
  test(`an endless loop stays flat in memory: ${style}`, async ({ run, name }) => {
    const growth = Number(await run('loop', name, style).nextLine());
    expect(growth).toBeLessThan(NOISE_IN_BYTES_PER_ROUND);
  });
}
