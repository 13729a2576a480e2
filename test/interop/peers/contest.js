import { inParallel } from '../../support/waiting.js';

/** Tasks that take one lock over and over. The twin of Contest.java. */
export async function contest({ open, redis, types, name, tasks, works, start, end }) {
  const counter = `${name}:counter`;
  const result = { grants: 0, serials: [] };

  async function work(type) {
    const last = Number(await redis.get(counter));
    if (type === 'read') {
      if (Number(await redis.get(counter)) !== last) throw new Error('The counter changed under a read lock');
    } else {
      await redis.set(counter, last + 1);
      result.serials.push(last + 1);
    }
  }

  await inParallel(tasks, async () => {
    for (let round = 0; Date.now() < end; round++) {
      const type = types[round % types.length];
      await open(type, name).withLock(async () => {
        if (Date.now() >= start && Date.now() < end) result.grants++;
        if (works) await work(type);
      });
    }
  });
  return result;
}
