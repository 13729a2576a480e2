import { clock, RESUMED } from './history.js';
import { allowLossOf, allowOutage, chooseDuration, takeInside, work } from './holding.js';
import { LEASE } from './settings.js';
import { Witness } from './witness.js';

/** Signals, waits, or both. What a wait gives back is witnessed as a grant of its own, with a token of its own. */
export async function useCondition(subject, hold, scene) {
  const { lock, condition } = subject;
  const { random } = scene;
  if (random.chance(0.7)) {
    await hold.run(() => (random.chance(0.3) ? condition.signalAll() : condition.signal())).catch(allowLossOf(hold));
  }
  if (random.chance(0.5)) return;
  const inner = random.chance(0.3) ? await takeInside(hold, lock) : undefined;
  try {
    await waitAndWork(subject, inner ? [hold, inner] : [hold], scene);
  } finally {
    await inner?.release().catch(allowOutage);
  }
}

async function waitAndWork(subject, levels, { history, terms, random }) {
  const { seat, type, resources, condition } = subject;
  const hold = levels.at(-1);
  // Signals are rare at the tables, where a long wait would only idle the task.
  const wait = random.pick(type.resource === undefined ? [1, 5, 20] : [1, 20, 100, LEASE]);
  const signal = random.chance(0.15) ? AbortSignal.timeout(random.between(0, 30)) : undefined;
  const from = clock();
  try {
    await hold.run(() => condition.await({ wait, signal }));
  } catch (error) {
    // An aborted wait has the lock back too.
    if (!signal?.aborted || error !== signal.reason) return allowLossOf(hold)(error);
  }
  const witness = new Witness(history, subject, clock());
  const grant = witness.see(hold) && levels[0].isValid();
  // A fixed lease may be spent on arrival.
  if (!terms.lease)
    history.write(RESUMED, { seat, type: type.index, resource: resources[0], grant, from, to: clock() });
  await work(hold, witness, chooseDuration(terms, random));
}
