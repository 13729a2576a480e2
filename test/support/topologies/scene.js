import { randomUUID } from 'node:crypto';
import { createClient } from 'redis-baton';
import { test as plainTest } from 'vitest';

/** The fixtures of a test that starts what it needs. What it passes to `own` is ended with it, the last first. */
export const scene = {
  own: async ({ task: _ }, use) => {
    const things = [];
    await use((thing) => {
      things.push(thing);
      return thing;
    });
    for (const thing of things.reverse()) await end(await Promise.resolve(thing).catch(() => {}));
  },
  open: async ({ own }, use) => use((target, options) => own(createClient(target, options))),
};

export const test = plainTest.extend(scene);

function end(thing) {
  if (thing?.stop) return thing.stop();
  if (thing?.disconnect) return thing.disconnect();
  return thing?.close({ grace: 0 });
}

/** A start for lock names that puts all of them in the slot of `key`. */
export function oneSlot() {
  const tag = randomUUID();
  // Redis hashes a key up to its first closing brace.
  return { name: `${tag}}`, key: `baton:{${tag}}` };
}
