import { afterAll, describe, expect, test } from 'vitest';
import { newName } from './cases.js';

const WARM_UP = 100;
const DURATION = 700;
const LEAST_SHARE = 0.2;

const KINDS = {
  plain: ['plain'],
  fair: ['fair'],
  write: ['write'],
  mixed: ['read', 'read', 'read', 'write'],
  'multi (b, a)': ['unsorted'],
};
const CROWDS = [
  { java: 1, node: 1 },
  { java: 1, node: 8 },
  { java: 8, node: 1 },
];
const EVERY_LOAD = CROWDS.flatMap((crowd) => [false, true].map((works) => ({ ...crowd, works })));
const UNEVEN_LOADS = [
  { java: 1, node: 8, works: false },
  { java: 8, node: 1, works: true },
];

export function describeContention({ title, peers }, { everyLoad }) {
  async function contend(types, { java, node, works }) {
    const start = Date.now() + WARM_UP;
    const plan = { types, name: newName(), works, start, end: start + DURATION };
    const results = await Promise.all([
      peers.Java.contend({ ...plan, tasks: java }),
      peers.Node.contend({ ...plan, tasks: node }),
    ]);
    // The work is the serial-number job: any overlap of two holders issues a number twice.
    const serials = results.flatMap((result) => result.serials).sort((a, b) => a - b);
    expect(serials).toEqual(serials.map((_, index) => index + 1));
    return results;
  }

  describe('under steady contention', () => {
    const rows = [];
    afterAll(() => {
      if (rows.length > 0) console.log([`Java's share of the grants, ${title}`, ...rows].join('\n'));
    });

    test.each(['fenced', 'multi'])('both sides issue serial numbers under a %s lock, each once', async (type) => {
      for (const { serials } of await contend([type], { java: 4, node: 4, works: true })) {
        expect(serials.length).toBeGreaterThan(0);
      }
    });

    for (const [kind, types] of Object.entries(KINDS)) {
      for (const load of everyLoad ? EVERY_LOAD : UNEVEN_LOADS) {
        const label = `${kind}, ${load.java} Java against ${load.node} Node, ${load.works ? 'serial numbers' : 'no work'}`;
        test(`each side gets a fifth: ${label}`, async () => {
          const [java, node] = (await contend(types, load)).map(({ grants }) => grants);
          const share = java / (java + node);
          rows.push(`  ${label.padEnd(46)}${(100 * share).toFixed(0).padStart(4)} % of ${java + node}`);
          expect(Math.min(share, 1 - share)).toBeGreaterThanOrEqual(LEAST_SHARE);
        });
      }
    }
  });
}
