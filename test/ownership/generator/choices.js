import { createHash } from 'node:crypto';

/**
 * The decisions that make one program. Each has a path, such as `task0/step1/link`, and depends on that path and the
 * seed alone. The first option is always the simplest, and the paths in `simplified` take it. So one part of a program
 * can be made simpler while the rest stays as it is, and the result still follows the rules.
 */
export class Choices {
  /** The paths at which a simpler option exists. */
  reducible = [];

  constructor(seed, simplified = new Set()) {
    this.seed = seed;
    this.simplified = simplified;
  }

  /** One of `options`, which may repeat an option to make it likelier. Entries that are false are left out. */
  pick(path, options) {
    const allowed = options.filter((option) => option !== false);
    if (this.simplified.has(path)) return allowed[0];
    const random = createHash('sha1').update(`${this.seed} ${path}`).digest().readUInt32BE();
    const picked = allowed[random % allowed.length];
    if (picked !== allowed[0]) this.reducible.push(path);
    return picked;
  }

  /** True once in `times`. */
  oneIn(path, times) {
    return this.pick(path, [...Array(times - 1).fill('no'), 'yes']) === 'yes';
  }
}
