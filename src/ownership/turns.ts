import type { Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import type { Alarm } from '../engine/scheduler.js';
import type { Abortable } from '../support/abort.js';
import { List, ListNode } from '../support/list.js';
import { now } from '../support/time.js';
import type { LockHold } from './lock-hold.js';
import type { HoldTaker, Lockable } from './lockable.js';

/** A request to re-enter. */
export interface Entry {
  readonly lock: Lockable;
  readonly exclusive: boolean;
  readonly terms: Terms;
  readonly taker: HoldTaker;
}

class Turn extends ListNode<Turn> implements Abortable {
  private readonly timeout: Alarm;
  private readonly stall: Alarm;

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

  cancel(): void {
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

  failAll(error: Error): void {
    for (const turn of this.waiting.drain()) {
      turn.cancel();
      turn.entry.taker.failed(error);
    }
  }
}
