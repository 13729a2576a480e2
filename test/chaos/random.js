import { createHash } from 'node:crypto';

/** A stream of choices that depends only on `path`, so that each task has its own whatever the timing. */
export function randomStream(...path) {
  return streamFrom(createHash('sha256').update(path.join('/')).digest().readUInt32LE());
}

function streamFrom(start) {
  let state = start || 1;
  const fraction = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const between = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    /** A stream for work that runs beside this one's. */
    fork: () => streamFrom(Math.imul(between(1, 2 ** 31), 0x9e3779b1)),
    chance: (probability) => fraction() < probability,
    pick: (items) => items[between(0, items.length - 1)],
    /** Deals every item once before any comes again, so that a short run meets them all. */
    deck(items) {
      let left = [];
      return () => {
        if (left.length === 0) left = [...items];
        return left.splice(between(0, left.length - 1), 1)[0];
      };
    },
  };
}
