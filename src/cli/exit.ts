import { constants } from 'node:os';
import { BatonError, KeyClashError } from '../index.js';

/** From sysexits(3) and the shell, so that they seldom clash with a command's own. */
export const EXIT = {
  ok: 0,
  unfit: 1,
  usage: 64,
  wrongType: 65,
  redis: 69,
  internal: 70,
  busy: 75,
  lost: 76,
  cannotExecute: 126,
  notFound: 127,
} as const;

/** An exit code, or the signal that ended the work. */
export type Ending = number | NodeJS.Signals;

/** A failure whose message is written for the user. */
export class Failure extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export function usageError(problem: string): Failure {
  return new Failure(EXIT.usage, problem);
}

const CODES: Record<string, number> = { KEY_CLASH: EXIT.wrongType, CONNECTION: EXIT.redis, REPLICATION: EXIT.redis };

export function explain(error: unknown): { code: number; message: string } {
  if (error instanceof Failure) return error;
  if (error instanceof BatonError) {
    const message = error instanceof KeyClashError ? error.message : problemOf(error);
    return { code: CODES[error.code] ?? EXIT.internal, message };
  }
  // This is how the library refuses a bad URL, name or number.
  const refused = error instanceof TypeError || error instanceof RangeError;
  return { code: refused ? EXIT.usage : EXIT.internal, message: problemOf(error) };
}

/** An error's message without the lock's name, which the user either typed or never chose. */
export function problemOf(error: unknown): string {
  return error instanceof Error ? error.message.replace(/^Lock "(?:[^"\\]|\\.)*": /, '') : String(error);
}

export function end(ending: Ending): void {
  process.exitCode = typeof ending === 'number' ? ending : 128 + constants.signals[ending];
  if (ending !== 'SIGINT' || process.platform === 'win32') return;
  // A shell leaves its loop or script only if the program died of Ctrl-C; exiting with 130 is not enough.
  process.removeAllListeners(ending).kill(process.pid, ending);
}
