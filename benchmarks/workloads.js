// A workload is a `type` of lock under a `load`: `processes` x `tasks` loops of acquire, inside, release, between.
// Loads are plain data, because the Java contender runs them too.
const free = { contended: false, processes: 1, tasks: 1, namesPerTask: 16 };
const shared = { contended: true, processes: 4, tasks: 16, namesPerTask: 1 };

// Workloads with the same load object run in the same rounds, so that a peer is not measured twice.
const spread = { ...free, tasks: 256 };
const hot = { ...shared };
const apart = { ...shared, tasks: 1, inside: 'increment', betweenMs: 1 };
const pingPong = { ...shared, processes: 2, tasks: 1, takesTurns: true };

const NEAR_AND_FAR = ['loopback', 'proxy'];

const multi = (members) => ({
  name: `multi-${members}`,
  shape: `1 task, a multi-lock of ${members.toLocaleString('en-US')} free names`,
  type: 'multi',
  load: { ...free, namesPerTask: 1, members },
});

/** `headline` is the figure that picks the best peer. `settings` are those of a default run. */
export const workloads = [
  { name: 'solo', shape: '1 task, free locks', load: free, settings: NEAR_AND_FAR },
  {
    name: 'spread',
    shape: '256 tasks, each on its own names',
    load: spread,
    settings: [...NEAR_AND_FAR, 'replica', 'cluster'],
  },
  { name: 'owner', shape: 'as spread, each task a named owner', type: 'owner', load: spread },
  { name: 'hot', shape: '4 processes x 16 tasks, one name, no work', load: hot, settings: NEAR_AND_FAR },
  { name: 'hot-fair', shape: 'as hot, with a fair lock', type: 'fair', load: hot },
  { name: 'fenced', shape: 'as hot, with a fenced lock (no Node peer has tokens)', type: 'fenced', load: hot },
  { name: 'spin', shape: 'as hot, with a spin lock', type: 'spin', load: hot },
  { name: 'serial', shape: 'as hot, with a GET and a SET inside', load: { ...shared, inside: 'increment' } },
  {
    name: 'apart',
    shape: '4 processes x 1 task, a GET and a SET inside, 1 ms between',
    load: apart,
    settings: NEAR_AND_FAR,
  },
  {
    name: 'handoff',
    shape: '4 processes x 1 task, 5 ms inside, 2 ms between',
    load: { ...shared, tasks: 1, insideMs: 5, betweenMs: 2 },
    headline: 'idle',
  },
  {
    name: 'read-write',
    shape: '4 processes x 16 tasks, one name; 95 % read with a GET inside, 5 % write with a GET and a SET',
    type: 'read-write',
    load: { ...shared, inside: 'increment', writeEvery: 20 },
  },
  {
    name: 'semaphore',
    shape: '4 processes x 16 tasks, 8 permits, a GET inside',
    type: 'semaphore',
    load: { ...shared, permits: 8 },
  },
  { name: 'latch', shape: '2 processes wake each other through two latches', type: 'latch', load: pingPong },
  { name: 'condition', shape: '2 processes wake each other through a condition', type: 'condition', load: pingPong },
  { name: 'red-spread', shape: 'as spread, RedLock on three servers', type: 'red', load: { ...spread, servers: 3 } },
  { name: 'red-apart', shape: 'as apart, RedLock on three servers', type: 'red', load: { ...apart, servers: 3 } },
  multi(2),
  multi(100),
  multi(10_000),
].map((workload) => ({ type: 'lock', headline: 'throughput', settings: ['loopback'], ...workload }));
