import { systemClock, type Timer } from '../../core/clock.js';
import { now } from '../../support/time.js';
import type { RedisDelivery } from './delivery.js';
import { outageError } from './failures.js';

const FIRST_PAUSE = 25;
const LONGEST_PAUSE = 200;
/** How many commands are sent again after each pause, until one of them gets through. */
const PROBES = 8;

interface Turned {
  readonly since: number;
  waiting: RedisDelivery[];
  probes: RedisDelivery[];
  isReported: boolean;
  timer?: Timer;
}

/** Commands that a server has turned away for the moment. However many they are, it gets only a few at a time. */
export class Backoff {
  readonly #byServer = new Map<object, Turned>();

  constructor(
    private readonly send: (delivery: RedisDelivery) => void,
    private readonly patience: number,
    private readonly reportError: (error: Error) => void,
  ) {}

  add(server: object, delivery: RedisDelivery): void {
    let turned = this.#byServer.get(server);
    if (!turned) {
      turned = { since: now(), waiting: [], probes: [], isReported: false };
      this.#byServer.set(server, turned);
      this.#pause(server, turned);
    }
    turned.waiting.push(delivery);
  }

  close(): void {
    for (const { timer } of this.#byServer.values()) timer?.cancel();
  }

  #pause(server: object, turned: Turned): void {
    const pause = Math.min(FIRST_PAUSE + (now() - turned.since) / 4, LONGEST_PAUSE);
    turned.timer = systemClock.setTimer(() => this.#resume(server, turned), pause);
  }

  #resume(server: object, turned: Turned): void {
    const waiting = turned.waiting.filter(({ withdrawn }) => !withdrawn);
    const hasRecovered = waiting.length === 0 || turned.probes.some(({ refusals }) => refusals === 0);
    turned.probes = waiting.splice(0, hasRecovered ? waiting.length : PROBES);
    turned.waiting = waiting;
    const cause = turned.probes[0]?.setback;
    // Once, because a call without a time limit would otherwise wait without a word.
    if (cause && !hasRecovered && !turned.isReported && now() - turned.since > this.patience) {
      turned.isReported = true;
      this.reportError(outageError(undefined, 'Redis turns commands away', cause));
    }
    if (hasRecovered) this.#byServer.delete(server);
    else this.#pause(server, turned);
    for (const delivery of turned.probes) this.send(delivery);
  }
}
