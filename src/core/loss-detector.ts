import type { Session } from './backend.js';
import type { Alarm, Scheduler } from './scheduler.js';

/** How old a grant is when it is first checked, and how often each server is asked. */
export const CHECK_PERIOD = 1000;

/** What the detector needs of a `Grant`. */
export interface Checkable {
  /** Asks the backend whether it still stands, unless an answer is on its way. */
  check(): void;
}

/**
 * Finds out that a server has lost its data, as by a flush, of which no message tells. Such a loss takes every grant,
 * so asking about one is enough. A grant joins once it is a period old, and so is older than any loss not yet found.
 */
export class LossDetector {
  readonly #checks = new Map<Session, SessionCheck>();

  constructor(
    private readonly scheduler: Scheduler,
    /** All grants on a session, the young ones too. */
    private readonly grantsOn: (session: Session) => Checkable[],
  ) {}

  /** Returns the set that `grant` has joined, and must leave when it ends. */
  add(grant: Checkable, session: Session): Set<Checkable> {
    return this.#checkOf(session).grants.add(grant);
  }

  /** A grant was gone without a message, so the others may be gone too. */
  suspect(session: Session): void {
    this.#checkOf(session).suspect();
  }

  #checkOf(session: Session): SessionCheck {
    let check = this.#checks.get(session);
    if (!check) {
      check = new SessionCheck(
        this.scheduler,
        () => this.grantsOn(session),
        () => this.#checks.delete(session),
      );
      this.#checks.set(session, check);
    }
    return check;
  }
}

class SessionCheck implements Alarm {
  position = -1;
  readonly background = true;
  /** The one that has gone longest without a check is first. */
  readonly grants = new Set<Checkable>();
  private suspected = false;
  /** Checking all of them finds more that are gone, and that must not set it off again at once. */
  private hasJustCheckedAll = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly all: () => Checkable[],
    private readonly end: () => void,
  ) {
    scheduler.set(this, scheduler.now());
  }

  suspect(): void {
    this.suspected = true;
    if (!this.hasJustCheckedAll) this.scheduler.set(this, this.scheduler.now());
  }

  ring(time: number): void {
    const { grants, suspected } = this;
    const [first] = grants;
    this.hasJustCheckedAll = suspected;
    this.suspected = false;
    if (suspected) {
      for (const grant of this.all()) grant.check();
    } else if (first) {
      // They take turns, because a named owner that has taken its spin lock again would hide the loss for good.
      grants.delete(first);
      grants.add(first);
      first.check();
    } else {
      this.end();
      return;
    }
    this.scheduler.set(this, time + CHECK_PERIOD);
  }
}
