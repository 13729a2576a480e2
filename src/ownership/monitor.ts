import type { Alarm, Scheduler } from '../core/scheduler.js';
import type { Reporter } from '../events.js';
import { warn } from '../support/describe.js';
import { startHooks, stopHooks } from './context/hooks.js';
import { stopScopes } from './context/scope.js';
import type { Owner } from './owner.js';

/** How long nothing must have been held or awaited before the async context is no longer followed. */
const IDLE = 5000;
/** How long a hold that nobody seems to look after may keep a caller of its own client waiting, without a warning. */
const PATIENCE = 5000;
/** Names that have been warned of are remembered, up to this many. */
const MOST_WARNED = 1000;

/** An attempt that has not been answered. */
export interface Waiting {
  /** Where the monitor lists it. The monitor owns this field. */
  waitingAt: number;
  readonly startedAt: number;
  readonly lock: { owners(): Owner[] };
}

/** Something that slows the whole process, and so is on only while some client has a use for it. */
interface Shared {
  clients: number;
  start(): void;
  stop(): void;
}

const HOOKS: Shared = { clients: 0, start: startHooks, stop: stopHooks };
const SCOPES: Shared = { clients: 0, start() {}, stop: stopScopes };

/** One client's use of something shared. */
export class Usage {
  on = false;
  private open = 0;
  /** When the monitor last found it in use; undefined if it has been used since. */
  private seenAt: number | undefined = undefined;

  constructor(
    private readonly shared: Shared,
    private readonly started: () => boolean,
  ) {}

  begin(): void {
    this.open++;
    this.seenAt = undefined;
    if (this.on || !this.started()) return;
    this.on = true;
    if (this.shared.clients++ === 0) this.shared.start();
  }

  end(): void {
    this.open--;
  }

  review(time: number): void {
    if (this.open > 0 || this.seenAt === undefined) this.seenAt = time;
    else if (time - this.seenAt >= IDLE) this.stop();
  }

  stop(): void {
    if (this.on && --this.shared.clients === 0) this.shared.stop();
    this.on = false;
  }
}

/** Looks after a client's attempts: reports those that its own holds keep waiting, and notices when it is idle. */
export class Monitor implements Alarm {
  position = -1;
  readonly background = true;
  /** Every attempt, until its hold has ended. */
  readonly attempts = new Usage(SCOPES, () => this.#start());
  /** Those that need the promise hooks. */
  readonly flows = new Usage(HOOKS, () => this.#start());
  readonly #waiting: Waiting[] = [];
  readonly #stalled = new WeakSet<Owner>();
  readonly #abandoned = new WeakSet<object>();
  readonly #unheld = new WeakSet<object>();
  readonly #warnedNames = new Set<string>();
  readonly #period: number;
  #closed = false;

  constructor(
    readonly scheduler: Scheduler,
    readonly reporter: Reporter,
    readonly watchdogTimeout: number,
  ) {
    this.#period = Math.min(500, watchdogTimeout / 4);
  }

  add(attempt: Waiting): void {
    attempt.waitingAt = this.#waiting.push(attempt) - 1;
  }

  remove(attempt: Waiting): void {
    const last = this.#waiting.pop() as Waiting;
    if (last !== attempt) this.#waiting[attempt.waitingAt] = last;
    last.waitingAt = attempt.waitingAt;
  }

  ring(time: number): void {
    const soonest = Math.min(PATIENCE, this.watchdogTimeout);
    for (const attempt of this.#waiting.filter(({ startedAt }) => time - startedAt >= soonest)) {
      for (const owner of attempt.lock.owners()) this.#review(owner, attempt, time);
    }
    this.attempts.review(time);
    this.flows.review(time);
    if (this.attempts.on || this.flows.on) this.scheduler.set(this, time + this.#period);
  }

  /** `isHeld()` is false for some caller. If that guards an `unlock()` in a callback, a hold leaks in silence. */
  noteUnheld(lock: Waiting['lock']): void {
    const hold = lock
      .owners()
      .find((owner) => owner.renewed)
      ?.holds.at(-1);
    if (!hold?.parent?.abandoned || this.#unheld.has(hold)) return;
    const problem = 'isHeld() was false for a caller, and a hold that belongs to no running function is still open';
    const review = (): unknown => hold.isValid() && this.#warnOnce(hold.name, `${problem}. ${RELEASE_IT}`);
    this.#unheld.add(hold);
    this.scheduler.at(this.scheduler.now() + PATIENCE, review, true);
  }

  close(): void {
    this.#closed = true;
    this.attempts.stop();
    this.flows.stop();
  }

  #start(): boolean {
    if (!this.#closed && this.position === -1) this.scheduler.set(this, this.scheduler.now() + this.#period);
    return !this.#closed;
  }

  #review(owner: Owner, { startedAt }: Waiting, time: number): void {
    const { name } = owner.lock;
    const blockedFor = time - Math.max(startedAt, owner.since);
    const isStalled = blockedFor >= this.watchdogTimeout;
    if (isStalled && !this.#stalled.has(owner)) {
      this.#stalled.add(owner);
      this.reporter.report('stalled', { name, waited: time - startedAt });
    }
    if (blockedFor < PATIENCE || owner.lease.terms.named) return;
    const waited = `has kept another caller of this client waiting for ${Math.round(blockedFor / 1000)} s`;
    const hold = owner.holds.at(-1);
    if (owner.renewed && hold?.parent?.abandoned) {
      // Once for all the members of a multi-lock or RedLock.
      if (this.#abandoned.has(hold.parent)) return;
      this.#abandoned.add(hold.parent);
      warn(name, `a hold that belongs to no running function ${waited}. ${RELEASE_IT}`);
    } else if (isStalled) {
      this.#warnOnce(name, `one hold ${waited}. If the holder is waiting for that caller, run the call in hold.run().`);
    }
  }

  #warnOnce(name: string, problem: string): void {
    if (this.#warnedNames.has(name)) return;
    if (this.#warnedNames.size === MOST_WARNED) this.#warnedNames.clear();
    this.#warnedNames.add(name);
    warn(name, problem);
  }
}

const RELEASE_IT = 'Call hold.release() when the work is done, and hold.run() around a call that has to re-enter.';
