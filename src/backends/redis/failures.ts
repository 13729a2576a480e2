import { ReplyError } from 'ioredis';
import { BatonError, ConnectionError, KeyClashError } from '../../errors.js';
import { adviceFor } from './advice.js';
import type { Line } from './decode.js';

// Matched anywhere in the text, because Redis 6.2 wraps the errors of a script in its own.
const PERMANENT =
  /\b(?:WRONGPASS|NOAUTH|NOPERM|DENIED|WRONGTYPE|OOM|AUTH)\b|invalid (?:user|pass)|ACL failure|can't (?:run this|access|publish)|unknown (?:Redis |sub)?command|unsupported|not (?:supported|allowed|available|a Cluster)|disabled|DB index|different slots|Error compiling|No such master/i;
const PASSING =
  /\b(?:LOADING|BUSY|MASTERDOWN|MISCONF|UNBLOCKED|TRYAGAIN|CLUSTERDOWN|READONLY)\b|max number of clients|with replica instances/;
const OF_LOGIN = /\b(?:WRONGPASS|NOAUTH)\b/;
const OF_ROUTING = /\b(?:NOSCRIPT|MOVED|ASK|TRYAGAIN|CROSSSLOT)\b|same slot/;

/** No fault at all: the command only has to go another way. */
export const REROUTED = new Error('The way to Redis has changed');
const STRAY_BRACE = "the lock's keys lie in different slots";
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY/;

/** An error that Redis answered with, as opposed to one of the connection. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

/** Whether the same command is known to fail the same way again. Whatever else goes wrong may pass. */
export function isPermanent(error: Error): boolean {
  return error instanceof Refusal
    ? PERMANENT.test(error.message) && !PASSING.test(error.message)
    : BAD_CERTIFICATE.test(String(Reflect.get(error, 'code')));
}

/** Whether a command that Baton can do without is switched off. Each host has its own words for that. */
export function isSwitchedOff(error: Error): boolean {
  return error instanceof Refusal && ![PASSING, OF_ROUTING, OF_LOGIN].some((kind) => kind.test(error.message));
}

/** Whether the command may succeed at once, if it is sent another way. */
export function isMisrouted(error: Error): boolean {
  return OF_ROUTING.test(error.message);
}

export function spansSlots({ message }: Error): boolean {
  return /CROSSSLOT|same slot/.test(message);
}

/** What Redis's refusal of a call means for each of its commands. */
export function refusalOfEach(refusal: Refusal, deliveries: number): Refusal {
  // Redis 6.2 says ASK when only some of the keys have moved. Following it would take the others anew.
  if (refusal.message.startsWith('ASK ') && deliveries > 1) return new Refusal('TRYAGAIN The slot is moving');
  if (spansSlots(refusal) && deliveries === 1) return new Refusal(STRAY_BRACE);
  return refusal;
}

/** A copy that is safe to log: ioredis attaches a failed command's arguments, and Redis may quote them. */
export function withoutSecrets(error: NodeJS.ErrnoException): Error {
  if (error instanceof Refusal) return error;
  const message = (error.message || error.code || error.name).replace(/, with args beginning with:.*/s, '');
  const refused =
    error instanceof ReplyError || /Last error: (?:WRONGPASS|NOAUTH|NOPERM|ERR No such master)/.test(message);
  return refused ? new Refusal(message) : Object.assign(new Error(message), { code: error.code });
}

/** The public error for a failure that may pass. */
export function outageError(lockName: string | undefined, problem: string, cause: Error): ConnectionError {
  const advice =
    adviceFor(cause) ??
    (cause instanceof Refusal ? 'Check the state of the server.' : 'Check that it is up and reachable.');
  return new ConnectionError(lockName, `${problem} (${cause.message}). ${advice}`, cause, true);
}

/** The public error for a permanent failure. */
export function refusalError(lockName: string | undefined, cause: Error): BatonError {
  if (cause instanceof BatonError) return cause;
  if (lockName !== undefined && cause.message.includes('WRONGTYPE')) {
    return new KeyClashError(lockName, 'its key holds other data. Choose another name or prefix.');
  }
  const advice = adviceFor(cause) ?? 'Check how the server is set up.';
  return new ConnectionError(lockName, `Redis refused: ${cause.message.replace(/\.$/, '')}. ${advice}`, cause, false);
}

export function evictionError(lockName: string): ConnectionError {
  const cause = new Error('Redis is close to maxmemory, and its policy can evict a held lock');
  const fix =
    'Set maxmemory-policy to noeviction, or give locks a server of their own. allowEviction accepts the risk.';
  return new ConnectionError(lockName, `${cause.message}. ${fix}`, cause, false);
}

export function clashError(lockName: string, { value: permits, detail: kind }: Line): KeyClashError {
  const use = kind === 'semaphore' ? `a semaphore of ${permits} permits` : `a ${kind}`;
  return new KeyClashError(lockName, `the name is in use as ${use}. Use it the same way, or choose another.`);
}
