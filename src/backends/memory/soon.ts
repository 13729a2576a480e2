import timers from 'node:timers';

/** After this many callbacks the event loop gets a turn, so that a loop of lock calls cannot starve it. */
const MOST_PER_TURN = 1000;
// Taken now, before fake timers can replace it.
const { setImmediate } = timers;

let thisTurn = 0;

/** Calls `callback` without help from any timer that a test can fake, and nearly always as a microtask. */
export async function soon(callback: () => void): Promise<void> {
  if (thisTurn++ === 0) setImmediate(startTurn);
  await (thisTurn > MOST_PER_TURN ? new Promise((resolve) => setImmediate(resolve)) : undefined);
  callback();
}

function startTurn(): void {
  thisTurn = 0;
}
