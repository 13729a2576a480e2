import type { Engine } from '../engine/engine.js';
import type { Alarm } from '../engine/scheduler.js';
import type { Abortable } from '../support/abort.js';
import { List, ListNode } from '../support/list.js';
import { now } from '../support/time.js';
import type { Entry } from './base-tenure.js';
import type { LockHold } from './lock-hold.js';

class Turn extends ListNode<Turn> implements Abortable {
  private readonly timeout: Alarm;
  private readonly stall: Alarm;
  private asRival: Abortable | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    readonly outer: LockHold,
    readonly entry: Entry,
  ) {
    super();
    this.timeout = engine.scheduler.at(entry.terms.until, () => {
      this.cancel();
      entry.taker.refused();
    });
    const { startedAt } = entry.terms;
    this.stall = engine.scheduler.at(startedAt + engine.settings.watchdogTimeout, () => {
      if (this.list?.first === this)
        engine.reporter.report('stalled', { name: entry.lock.name, waited: now() - startedAt });
    });
  }

  becomeRival(): void {
    const { lock, terms, taker } = this.entry;
    this.cancel();
    this.asRival = lock.take(terms, undefined, taker);
  }

  cancel(reason?: unknown): void {
    this.asRival?.cancel(reason);
    this.unlink();
    this.engine.scheduler.clear(this.timeout);
    this.engine.scheduler.clear(this.stall);
  }
}

/** Exclusive re-entries that wait for a sibling to finish, in order of arrival. */
export class Turns {
  private readonly waiting = new List<Turn>();

  constructor(private readonly engine: Engine) {}

  wait(outer: LockHold, entry: Entry): Abortable | undefined {
    if (entry.terms.until <= entry.terms.startedAt) {
      entry.taker.refused();
      return undefined;
    }
    const turn = new Turn(this.engine, outer, entry);
    this.waiting.push(turn);
    return turn;
  }

  takeNext(mayEnter: (outer: LockHold) => boolean): Entry | undefined {
    const turn = this.waiting.find(({ outer }) => mayEnter(outer));
    turn?.cancel();
    return turn?.entry;
  }

  /** The grant has been given up, so each asks Redis for itself. */
  sendAway(): void {
    for (const turn of this.waiting.drain()) turn.becomeRival();
  }

  failAll(error: Error): void {
    for (const turn of this.waiting.drain()) {
      turn.cancel();
      turn.entry.taker.failed(error);
    }
  }
}
