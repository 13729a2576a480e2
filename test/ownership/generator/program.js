// Writes a program as JavaScript source. What its calls to `enter`, `track` and the like do is in run.js.
import { queues } from '../queues.js';
import { awaits, combinators, hiddenAwaits, releases, starts, takes } from './idioms.js';
import { types } from './types.js';

const DEPTH = 3;

/**
 * What the rules promise at a place in a program:
 * - `held`: the mode of the innermost hold that awaits this place, if any; `writing`: one of those holds is exclusive;
 * - `scoped`: that hold is withLock's; `fixed`: one has a fixed lease; `hasHold`: a variable `hold` is in reach;
 * - `sure`: a request here enters at once; `alone`: and so it was for every hold around it;
 * - `inherits`: the async context may be a holder's; `trusted`: it is inside `hold.run`.
 */
const OUTSIDE = { held: undefined, writing: false, scoped: false, fixed: false, hasHold: false, sure: false };
const TOP = { ...OUTSIDE, alone: true, inherits: false, trusted: false, depth: 0 };

/** Returns `{ type, source, mayHang }`. `mayHang` is true if a holder awaits a request without proof. */
export function writeProgram(choices) {
  const writer = new Writer(choices);
  const source = indent(writer.program());
  return { type: writer.type, source, mayHang: writer.mayHang };
}

class Writer {
  mayHang = false;
  #functions = [];

  constructor(choices) {
    this.pick = (path, options) => choices.pick(path, options);
    this.pickFrom = (path, idioms) => idioms[this.pick(path, Object.keys(idioms))];
    this.oneIn = (path, times) => choices.oneIn(path, times);
    this.type = this.pick('type', types);
    this.isLock = !this.type.permits;
    // Each such program takes two seconds, and a hang in it is no fault, so most programs have none.
    this.hides = this.oneIn('hides', 6);
  }

  program() {
    const { open, openRead } = this.type;
    const tasks = [0, 1, 2].map((index) => this.task(`task${index}`));
    const head = [`const shared = ${open};`, openRead && `const sharedRead = ${openRead};`];
    const usesJobs = [...tasks, ...this.#functions].some((text) => text.includes('jobs('));
    if (usesJobs) head.push(`const jobs = newQueue('${this.pick('jobs', queues)}', 2);`);
    return lines(...head, ...this.#functions, ...tasks);
  }

  task(path) {
    const start = this.pick(`${path}/start`, ['none', 'timer', 'timer', 'call', 'queue']);
    if (start === 'none') return '';
    const body = this.steps(path, { ...TOP, inherits: start === 'queue' });
    return body && starts[start](`${this.define('task', '', body)}()`);
  }

  /** Adds an async function to the program, and returns its name. */
  define(kind, parameter, body) {
    const name = `${kind}${this.#functions.length + 1}`;
    this.#functions.push(`async function ${name}(${parameter}) {\n${body}\n}`);
    return name;
  }

  steps(path, place) {
    const count = place.depth < 2 ? 2 : 1;
    const [first, second = ''] = Array.from({ length: count }, (_, index) => this.step(`${path}/step${index}`, place));
    // Under lock(), a combinator right after work that the holder has queued and does not await may go unproved.
    const isUnprovable = first.startsWith('track(jobs(') && /^(?:valuesOf\()?await Promise\./.test(second);
    this.mayHang ||= isUnprovable && Boolean(place.held) && !place.scoped;
    return lines(first, second);
  }

  step(path, place) {
    const { held, trusted, depth } = place;
    const deeper = depth < DEPTH;
    const calls = deeper && (!held || this.mayNest(place));
    const kind = this.pick(`${path}/kind`, [
      'none',
      'pause',
      ...(calls ? ['awaited', 'awaited', 'awaited', 'siblings'] : []),
      calls && !trusted && 'awaitedLater',
      calls && 'fromTimer',
      calls && this.hides && 'hidden',
      deeper && 'started',
      deeper && Boolean(held) && 'started',
      deeper && Boolean(held) && !trusted && 'sharedQueue',
      deeper && !trusted && 'callback',
      held === 'write' && place.alone && this.type.conditions && 'condition',
    ]);
    if (kind === 'none') return '';
    if (kind === 'pause') return 'await sleep(2);';
    return this[kind](path, place);
  }

  mayNest({ scoped, fixed }) {
    return this.type.nested === 'enters' || (this.type.nested === 'deadlock' && !fixed && (this.isLock || scoped));
  }

  awaited(path, place) {
    return this.pickFrom(`${path}/how`, awaits)(this.call(path, place));
  }

  siblings(path, place) {
    const crowded = { ...place, sure: false, alone: false };
    const calls = [this.call(path, crowded), this.call(`${path}/sibling`, crowded)];
    return this.pickFrom(`${path}/how`, combinators)(calls);
  }

  awaitedLater(path, place) {
    const call = this.call(path, { ...place, sure: false, alone: false });
    return lines(
      '{',
      `const result = ${call};`,
      place.held ? 'await me.work();' : 'await pause();',
      'await result;',
      '}',
    );
  }

  fromTimer(path, place) {
    if (place.hasHold && this.type.nested === 'enters' && this.oneIn(`${path}/run`, 2)) {
      const call = this.call(path, { ...place, trusted: true, alone: false });
      return `await new Promise((resolve, reject) => setTimeout(() => hold.run(() => ${call}).then(resolve, reject)));`;
    }
    const write = (call) => `await new Promise((resolve) => setTimeout(() => resolve(${call})));`;
    // Only withLock can tell that a timer was set inside it.
    if (!place.held || place.scoped) return write(this.call(path, place));
    return this.hides ? this.hidden(path, place, write) : '';
  }

  hidden(path, place, write = this.pickFrom(`${path}/how`, hiddenAwaits)) {
    // Such a wait ends with the lease, which is longer than a run.
    if (place.fixed) return '';
    this.mayHang ||= Boolean(place.held);
    return write(this.call(path, { ...place, sure: false, alone: false }));
  }

  /** Work that nobody awaits is not the holder, wherever it starts. */
  apart(place, inherits = true) {
    return { ...TOP, inherits, depth: place.depth };
  }

  started(path, place) {
    const how = place.trusted ? 'detached' : this.pick(`${path}/how`, Object.keys(starts));
    const inherits = how === 'queue' || (how !== 'detached' && (place.inherits || Boolean(place.held)));
    return starts[how](this.call(path, this.apart(place, inherits)));
  }

  /** The holder's job ends, and the queue starts the next one, which another request has added. */
  sharedQueue(path, place) {
    return `{
      const queue = newQueue('${this.pick(`${path}/queue`, queues)}');
      await queue(() => anotherRequest(() => queue(() => ${this.call(path, this.apart(place))})));
      }
      await me.work();`;
  }

  /** A function takes the lock and ends, as a middleware does, and a callback gives it up. */
  callback(path) {
    const how = this.pick(`${path}/release`, ['release', ...(this.isLock ? ['unlock', 'guard'] : [])]);
    const body = `const lock = ${this.type.open};
      const hold = await ${this.take()};
      const me = enter(undefined, hold);
      schedule(setTimeout, async () => {
      await me.work();
      me.leave();
      ${releases[how]()}
      });`;
    return starts.timer(`${this.define('middleware', '', body)}()`);
  }

  condition() {
    return 'me.stepOut();\nawait lock.newCondition().await(2);\nme.stepIn();\nawait me.work();';
  }

  take() {
    return this.isLock ? 'lock.lock()' : 'lock.acquire()';
  }

  scope(callback) {
    return this.isLock ? `lock.withLock(${callback})` : `lock.withPermits(1, ${callback})`;
  }

  /** Defines a function that uses the lock, and returns the source of a call to it. */
  call(outerPath, place) {
    const path = `${outerPath}/call`;
    const { held, writing } = place;
    const reads = this.type.openRead && this.oneIn(`${path}/reads`, 2);
    const mode = reads || (held === 'read' && (writing || !this.oneIn(`${path}/upgrades`, 2))) ? 'read' : 'write';
    const fresh = mode === 'read' ? this.type.openRead : this.type.open;
    const isShared = !this.type.named && !this.oneIn(`${path}/fresh`, 2);
    const open = `const lock = ${isShared ? { read: 'sharedRead', write: 'shared' }[mode] : fresh};`;

    if (held && (this.type.nested === 'deadlock' || (held === 'read' && mode === 'write'))) {
      const request = this.pick(`${path}/request`, [this.take(), this.scope('() => {}')]);
      // A generator that has yielded only acts for its consumer, so a failed attempt that returns to it counts as its own.
      const settle = place.yielded && request === 'lock.lock()' && 'await lock.unlock().then(stolen, notHeld);';
      return `${this.define('selfWait', '', lines(open, `await ${request}.then(admitted, deadlock);`, settle))}()`;
    }
    if (this.isLock && this.oneIn(`${path}/careless`, 5)) {
      return `${this.define('careless', '', lines(open, this.careless(path, place)))}()`;
    }
    const throws = this.oneIn(`${path}/throws`, 6);
    const name = this.define('guarded', 'outer', lines(open, this.guarded(path, place, { mode, fresh, throws })));
    return `${name}(${held ? 'me' : ''})${throws ? '.catch(planned)' : ''}`;
  }

  /** A function that never gets the lock, and yet unlocks it in `finally`. */
  careless(path, place) {
    const aborted = 'lock.lock({ signal: AbortSignal.abort(new Planned()) })';
    const failure = this.pick(`${path}/failure`, [
      `await ${aborted};`,
      `await (async () => await ${aborted})();`,
      // With no attempt of its own, a function that the holder awaits is a release helper.
      ...(place.held ? [] : ['throw new Planned();', 'await sleep(2);\nthrow new Planned();']),
    ]);
    const cleanup = this.pick(`${path}/cleanup`, [
      'await lock.unlock().then(stolen, notHeld);',
      `if (lock.isHeld()) await lock.unlock()${place.held || place.inherits ? '.then(stolen, notHeld)' : ''};`,
      !place.held && 'await lock.extend(60_000).then(stolen, notHeld);',
      !place.held && this.type.conditions && 'await shared.newCondition().await(2).then(stolen, notHeld);',
    ]);
    return lines('try {', failure, '} catch (error) {', 'planned(error);', '} finally {', cleanup, '}');
  }

  /** A function that takes the lock, works, and gives it up. */
  guarded(path, place, { mode, fresh, throws }) {
    const forLocks = this.isLock ? ['tryLock', 'chain', 'generator'] : [];
    const form = this.pick(`${path}/form`, ['scope', 'scope', 'lock', 'lock', 'lock', ...forLocks]);
    const limits = form === 'tryLock' && this.pick(`${path}/limits`, ['60_000', '60_000, 60_000', '', '3']);
    const hasHold = form !== 'tryLock';
    const inside = {
      ...place,
      held: mode,
      writing: place.writing || mode === 'write',
      scoped: form === 'scope',
      yielded: place.yielded || form === 'generator',
      fixed: place.fixed || limits === '60_000, 60_000',
      hasHold,
      sure: true,
      depth: place.depth + 1,
    };
    const enter = `const me = enter(outer, ${hasHold ? 'hold' : 'undefined'}${mode === 'read' ? ", 'read'" : ''});`;
    const steps = this.steps(path, inside);
    const work = lines('await me.work();', steps, steps && 'await me.work();', throws && 'throw new Planned();');
    const section = (release) => lines(enter, 'try {', work, '} finally {', 'me.leave();', release, '}');
    const release = () => releases[this.releaseFor(path, hasHold)](fresh);

    if (form === 'scope') {
      return `${this.pick(`${path}/exit`, ['await', 'return'])} ${this.scope(`async (hold) => {\n${section()}\n}`)};`;
    }
    if (form === 'lock') return lines(this.pickFrom(`${path}/take`, takes)(this.take()), section(release()));
    if (form === 'chain') {
      const pause = this.pick(`${path}/pause`, ['', '.then((hold) => pause().then(() => hold))']);
      return `return lock.lock()${pause}.then(async (hold) => {\n${section()}\n}).finally(() => lock.unlock());`;
    }
    if (form === 'generator') {
      const rows = lines('const hold = await lock.lock();', enter, 'try {', 'yield 1;', work, 'yield 2;', 'yield 3;');
      return `async function* rows() {
        ${lines(rows, '} finally {', 'me.leave();', release(), '}')}
        }
        for await (const row of rows()) ${this.pick(`${path}/exit`, ['await pause();', 'if (row === 2) break;'])}`;
    }
    const mayFail = !place.sure && !limits.startsWith('60_000');
    const refusal = mayFail ? 'return await lock.unlock().then(stolen, notHeld);' : 'return refused();';
    return lines(`if (!(await lock.tryLock(${limits}))) ${refusal}`, section(release()));
  }

  releaseFor(path, hasHold) {
    if (!this.isLock) return 'release';
    const fits = (how) => (hasHold || how !== 'release') && !(this.type.named && how.includes('another object'));
    return this.pick(`${path}/release`, Object.keys(releases).filter(fits));
  }
}

const lines = (...parts) => parts.filter(Boolean).join('\n');

function indent(source) {
  let depth = 0;
  const indented = source.split('\n').map((untrimmed) => {
    const line = untrimmed.trim();
    if (line.startsWith('}')) depth--;
    const margin = '  '.repeat(depth);
    if (line.endsWith('{')) depth++;
    return margin + line;
  });
  return indented.join('\n');
}
