import { Choices } from './choices.js';
import { writeProgram } from './program.js';

/**
 * Simplifies the program of `seed` for as long as `run(program)` still gives that `failure`'s outcome.
 * Resolves to the smallest such program and its failure.
 */
export async function shrink(seed, failure, run) {
  const write = (paths) => {
    const choices = new Choices(seed, new Set(paths));
    return { paths, program: writeProgram(choices), reducible: choices.reducible };
  };
  const tryOut = async (paths) => {
    const candidate = write(paths);
    const result = await run(candidate.program);
    return result.outcome === failure.outcome ? { ...candidate, failure: result } : undefined;
  };

  let best = { ...write([]), failure };
  for (;;) {
    // Side by side, because each try of a hang takes seconds.
    const singles = await Promise.all(best.reducible.map((path) => tryOut([...best.paths, path])));
    const smaller = singles.filter(Boolean).sort(bySize);
    if (smaller.length === 0) return best;

    const steps = smaller.map(({ paths }) => paths.at(-1));
    const combined = await Promise.all(steps.map((_, last) => tryOut([...best.paths, ...steps.slice(0, last + 1)])));
    [best] = [...combined.filter(Boolean).reverse(), smaller[0]].sort(bySize);
  }
}

const bySize = (a, b) => a.program.source.length - b.program.source.length;
