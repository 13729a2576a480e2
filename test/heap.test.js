import { expect, test } from 'vitest';
import { Heap } from '../src/support/heap.ts';

test('the heap gives the least key first, whatever is added, moved and removed', () => {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const heap = new Heap();
  const items = Array.from({ length: 200 }, () => ({ position: -1 }));
  const model = new Map();
  for (let step = 0; step < 20_000; step++) {
    const item = random(4) === 0 ? (heap.first ?? items[0]) : items[random(items.length)];
    if (random(3) === 0) {
      heap.remove(item);
      model.delete(item);
    } else {
      model.set(item, random(100));
      heap.set(item, model.get(item));
    }
    expect(heap.keyOf(item)).toBe(model.get(item));
    expect(heap.first ? model.get(heap.first) : Infinity).toBe(Math.min(...model.values()));
  }
});
