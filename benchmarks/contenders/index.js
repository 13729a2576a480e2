// A contender's module exports `open(server, settings)`. That resolves to `lockFor(name, workload)`, which gives one
// task its `{ acquire(), release(acquired) }`. Modules load only in the worker that runs them, so that no library's
// hooks or timers slow another.
//
// A peer's defaults are changed in one way only: it waits without limit, where it would give up and throw.
const FAST_POLL = { pollInterval: 2 };
const PIPELINED = { redisOptions: { enableAutoPipelining: true } };
const TUNED = { ...FAST_POLL, ...PIPELINED };

const isContended = (workload) => workload.contended;
const isUncontended = (workload) => !workload.contended;

function contender(role, library, variant, settings = {}, suits = () => true) {
  return {
    name: variant === 'default' ? library : `${library}:${variant}`,
    role,
    suits,
    async open(server) {
      const { open } = await import(`./${library}.js`);
      return open(server, settings);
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
  contender('floor', 'floor', 'default', {}, isUncontended),
  contender('floor', 'floor', 'tuned', PIPELINED, isUncontended),
];
