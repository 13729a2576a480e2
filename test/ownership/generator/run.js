// Runs one generated program, and judges it.
import { AsyncResource } from 'node:async_hooks';
import { EventEmitter } from 'node:events';
import { setImmediate as pause, setTimeout as sleep } from 'node:timers/promises';
import { compileFunction } from 'node:vm';
import Bluebird from 'bluebird';
import { newQueue } from '../queues.js';

/** No wait that is shorter than this may be warned of. Timers can fire a little early. */
const WARNING_DELAY = 1950;
/** Some hangs are warned of only after a watchdogTimeout. This one still lets the earlier warning come first. */
const SHORT_WATCHDOG = 4500;

/** The runs in progress, by the name of their lock. */
const running = new Map();
const runOf = (text) => running.get(/program-\d+:/.exec(text)?.[0]);
let runs = 0;

process.removeAllListeners('warning').on('warning', (warning) => {
  if (warning.name === 'BatonWarning') runOf(warning.message)?.warned(warning);
  // A program may await a promise some time after it has failed.
  else if (warning.name !== 'PromiseRejectionHandledWarning') console.error(warning);
});
process.on('unhandledRejection', (error) => {
  // What a program was still doing when its run ended fails in many ways, none of which matters.
  if (error?.lockName) runOf(error.lockName)?.failed(error);
  else if (!(error instanceof Planned || error instanceof AggregateError)) throw error;
});

/** An error that a program throws on purpose. */
class Planned extends Error {}

/**
 * Resolves to `{ outcome, detail }`. The outcome is `'ok'`, `'warned'` for a hang that the rules allow, or a fault.
 * A program hangs when nothing has happened in it for `patience` ms.
 */
export async function runProgram(program, { createClient, url, patience }) {
  const name = `program-${++runs}:`;
  const options = { ...program.type.options, ...(program.mayHang && { watchdogTimeout: SHORT_WATCHDOG }) };
  const [client, observer] = [createClient(url, options), createClient(url, options)];
  const run = new Run(program, viewOf(program.type, observer, name), patience);
  running.set(name, run);
  client.on('error', (error) => run.failed(error));

  const scope = { client, name, ...run.tools() };
  const main = compileFunction(program.source, Object.keys(scope), { filename: 'program.js' });
  scope.schedule(setImmediate, async () => main(...Object.values(scope)));
  const result = await run.ended;
  running.delete(name);
  const closed = Promise.all([client.close({ grace: 0 }), observer.close({ grace: 0 })]);
  const stuck = { outcome: 'close hangs', detail: `The outcome until then: ${result.outcome}.` };
  return Promise.race([closed.then(() => result), sleep(patience, stuck, { ref: false })]);
}

/** Returns a function that asks Redis, through a client of its own, whether anyone has the lock. */
function viewOf({ open, openRead, permits }, client, name) {
  const sides = compileFunction(`return [${open}, ${openRead ?? ''}]`, ['client', 'name'])(client, name);
  if (permits) return async () => (await sides[0].availablePermits()) < permits;
  return async () => (await Promise.all(sides.map((side) => side.isLocked()))).includes(true);
}

class Run {
  #inside = new Set();
  #pending = 0;
  #startedAt = performance.now();
  /** The async context of code that has nothing to do with any holder. */
  #outside = new AsyncResource('request');
  #warning;
  #timer;
  #end;
  #over = false;

  constructor(program, isLocked, patience) {
    this.program = program;
    this.isLocked = isLocked;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#timer = setTimeout(() => this.#stalled(), patience);
  }

  end(outcome, detail) {
    this.#over = true;
    clearTimeout(this.#timer);
    this.#end({ outcome, detail });
  }

  failed(error) {
    this.end(`error ${error?.name}`, error?.stack);
  }

  warned({ message }) {
    this.#warning = message;
    if (performance.now() - this.#startedAt < WARNING_DELAY) this.end('early warning', message);
    else if (this.program.mayHang && this.#inside.size > 0) this.end('warned');
    // Otherwise the machine may just be slow, and then the program still ends.
  }

  #stalled() {
    if (this.#pending === 0) this.end('left held', 'The program has ended, and Redis still has the lock.');
    else if (this.#warning) this.end('needless wait', this.#warning);
    else this.end('silent hang', `Nothing happens, with ${this.#inside.size} inside and no warning.`);
  }

  #track(promise) {
    this.#pending++;
    promise.then(
      () => this.#finishOne(),
      (error) => this.failed(error),
    );
  }

  #finishOne() {
    if (--this.#pending === 0) this.#outside.runInAsyncScope(() => setImmediate(() => this.#checkFree()));
  }

  async #checkFree() {
    try {
      while (!this.#over && (await this.isLocked())) await sleep(10);
      this.end('ok');
    } catch (error) {
      this.failed(error);
    }
  }

  /** Records that a function is inside the lock. `outer` is the holder that awaits it, if any. */
  #enter(outer, hold, mode = 'write') {
    const chain = [...(outer?.chain ?? [])];
    const section = { chain, mode, working: false };
    chain.push(section);
    const checkHold = () => {
      if (hold && !hold.isValid()) this.end('freed by another', new Error('This hold has ended.').stack);
    };
    this.#admit(section);
    return Object.assign(section, {
      work: async () => {
        section.working = true;
        this.#checkAlone(section);
        const locked = await this.isLocked().catch((error) => this.failed(error));
        if (!locked) this.end('freed by another', new Error('Redis has no holder.').stack);
        checkHold();
        section.working = false;
      },
      leave: () => {
        checkHold();
        this.#inside.delete(section);
      },
      stepOut: () => {
        for (const level of chain) this.#inside.delete(level);
      },
      stepIn: () => {
        for (const level of chain) this.#admit(level);
      },
    });
  }

  #admit(section) {
    if (!this.#over) this.#timer.refresh();
    this.#inside.add(section);
    this.#checkAlone(section);
  }

  /** Beside a section there may be only readers, if it reads, and the holders that wait for it. */
  #checkAlone(section) {
    const rivals = [...this.#inside].filter((other) => {
      if (other === section || (other.mode === 'read' && section.mode === 'read')) return false;
      return other.working || !section.chain.includes(other);
    });
    if (rivals.length >= (this.program.type.permits ?? 1)) this.end('two inside', new Error('Not alone.').stack);
  }

  /** The names that a program may use. */
  tools() {
    const only = (code) => (error) => {
      if (error?.code !== code) throw error;
    };
    const fault = (outcome, text) => () => this.end(outcome, new Error(text).stack);
    const schedule = (scheduler, start) => {
      this.#pending++;
      scheduler(() => {
        this.#track(start());
        this.#finishOne();
      });
    };
    return {
      ...{ Bluebird, EventEmitter, Planned, newQueue, pause, sleep, schedule },
      enter: (outer, hold, mode) => this.#enter(outer, hold, mode),
      track: (promise) => this.#track(promise),
      /** Calls `start` as an unrelated request would, and resolves once it has been called. */
      anotherRequest: (start) =>
        new Promise((resolve) => {
          this.#outside.runInAsyncScope(() => {
            schedule(setImmediate, start);
            setImmediate(resolve);
          });
        }),
      never: () => new Promise(() => {}),
      valuesOf: (results) =>
        results.map(({ status, value, reason }) => {
          if (status === 'rejected') throw reason;
          return value;
        }),
      planned: (error) => {
        if (!(error instanceof Planned)) throw error;
      },
      notHeld: only('NOT_HELD'),
      deadlock: only('DEADLOCK'),
      stolen: fault('freed by another', 'This caller has no hold, and yet its call succeeded.'),
      admitted: fault('two inside', 'This caller waits for itself, and yet it was let in.'),
      refused: fault('refused', 'tryLock was false, though the rules let this caller in.'),
    };
  }
}
