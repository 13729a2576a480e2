// A workload is `processes` x `tasks` loops of: acquire, `inside`, release, `between`.
import { setTimeout as sleep } from 'node:timers/promises';

export const LOCK_NAME_PREFIX = 'bench-lock';
const NAMES_PER_TASK = 16;

const uncontended = {
  contended: false,
  processes: 1,
  namesOf: (task) => Array.from({ length: NAMES_PER_TASK }, (_, index) => `${LOCK_NAME_PREFIX}:${task}:${index}`),
};
const contended = { contended: true, processes: 4, namesOf: () => [LOCK_NAME_PREFIX] };
const incrementCounter = (counter) => counter.increment();

/** `headline` is the figure that picks the best peer. `fair` asks for a fair lock from contenders that have one. */
export const workloads = [
  { name: 'solo', shape: '1 task, free locks', ...uncontended, tasks: 1 },
  { name: 'spread', shape: '256 tasks, each on its own names', ...uncontended, tasks: 256 },
  { name: 'hot', shape: '4 processes x 16 tasks, one name, no work', ...contended, tasks: 16 },
  { name: 'hot-fair', shape: 'as hot, with getFairLock', ...contended, tasks: 16, fair: true },
  { name: 'serial', shape: 'as hot, with a GET and a SET inside', ...contended, tasks: 16, inside: incrementCounter },
  {
    name: 'apart',
    shape: '4 processes x 1 task, a GET and a SET inside, 1 ms between',
    ...contended,
    tasks: 1,
    inside: incrementCounter,
    between: () => sleep(1),
  },
  {
    name: 'handoff',
    shape: '4 processes x 1 task, 5 ms inside, 2 ms between',
    ...contended,
    tasks: 1,
    inside: () => sleep(5),
    between: () => sleep(2),
    headline: 'idle',
  },
].map((workload) => ({ headline: 'throughput', ...workload }));
