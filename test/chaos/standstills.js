import { clock, DISTURBED, PAUSED } from './history.js';
import { COMMAND_TIMEOUT } from './settings.js';

const PERIOD = 25;

/** On a busy machine, a process can stand still for so long that a link looks dead. That is a fault too. */
export function recordStandstills(history, seat) {
  let last = clock();
  const timer = setInterval(() => {
    const now = clock();
    if (now - last > COMMAND_TIMEOUT / 2) {
      for (const kind of [DISTURBED, PAUSED]) history.write(kind, { seat, from: last, to: now + COMMAND_TIMEOUT });
    }
    last = now;
  }, PERIOD);
  return () => clearInterval(timer);
}
