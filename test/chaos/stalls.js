import { clock, DISTURBED } from './history.js';
import { COMMAND_TIMEOUT } from './settings.js';

const PERIOD = 25;

/** On a busy machine, a process can stand still for so long that a link looks dead. That is a fault too. */
export function recordStalls(history, seat) {
  let last = clock();
  const timer = setInterval(() => {
    const now = clock();
    if (now - last > COMMAND_TIMEOUT / 2) history.write(DISTURBED, { seat, from: last, to: now + COMMAND_TIMEOUT });
    last = now;
  }, PERIOD);
  return () => clearInterval(timer);
}
