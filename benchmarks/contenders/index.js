// A contender's module exports `open(targets, settings)`, which resolves to `{ guardFor, close() }`.
// `guardFor[type](name, job)` gives one task its `{ acquire(), release(acquired) }`. Modules load only in the worker
// that runs them, so that no library's hooks or timers slow another.
//
// A peer's defaults are changed in one way only: it waits without limit, where it would give up and throw.
const FAST_POLL = { pollInterval: 2 };
const PIPELINED = { redisOptions: { enableAutoPipelining: true } };
const TUNED = { ...FAST_POLL, ...PIPELINED };

const COMMON = ['lock', 'fair', 'fenced', 'spin', 'read-write', 'semaphore', 'latch', 'red', 'multi'];
const TYPES = {
  baton: [...COMMON, 'owner', 'condition'],
  'redisson-java': COMMON,
  'redis-semaphore': ['lock', 'semaphore', 'red'],
  redlock: ['lock', 'red', 'multi'],
  'redlock-universal': ['lock', 'red', 'multi'],
  'node-redisson': ['lock'],
  floor: ['lock'],
};
/** A library that lacks one of these brings its plain lock, which does less. */
const REFINEMENTS_OF_A_LOCK = ['fair', 'fenced', 'spin', 'owner'];

const isContended = ({ load }) => load.contended;
const isUncontended = ({ load }) => !load.contended;

function contender(role, library, variant, settings = {}, suits = () => true) {
  return {
    name: variant === 'default' ? library : `${library}:${variant}`,
    role,
    library,
    variant,
    /** The type of lock that it brings to `workload`, if it takes part. */
    typeFor(workload) {
      if (!suits(workload)) return undefined;
      if (TYPES[library].includes(workload.type)) return workload.type;
      return REFINEMENTS_OF_A_LOCK.includes(workload.type) ? 'lock' : undefined;
    },
    async open(targets) {
      const { open } = await import(`./${library}.js`);
      return open(targets, settings);
    },
  };
}

export const contenders = [
  contender('subject', 'baton', 'default'),
  contender('peer', 'redis-semaphore', 'default'),
  contender('peer', 'redis-semaphore', 'tuned', TUNED),
  // Auto-pipelining delays each command by a tick, which can cost a contended lock more than it saves.
  contender('peer', 'redis-semaphore', 'fast-poll', FAST_POLL, isContended),
  contender('peer', 'redlock', 'default'),
  contender('peer', 'redlock', 'tuned', TUNED),
  contender('peer', 'redlock-universal', 'default'),
  contender('peer', 'redlock-universal', 'tuned', { ...TUNED, performance: 'lean' }),
  contender('peer', 'node-redisson', 'default'),
  contender('peer', 'node-redisson', 'tuned', PIPELINED),
  contender('peer', 'node-redisson', 'streams', { ...PIPELINED, eventAdapter: 'streams' }, isContended),
  // These are in ../java/src/Guard.java.
  contender('java', 'redisson-java', 'default'),
  contender('java', 'redisson-java', 'fast-poll', {}, ({ type }) => type === 'spin'),
  contender('java', 'redisson-java', 'grouped', {}, ({ type }) => type === 'multi'),
  contender('floor', 'floor', 'default', {}, isUncontended),
  contender('floor', 'floor', 'tuned', PIPELINED, isUncontended),
];
