import fastq from 'fastq';
import pLimit from 'p-limit';
import PQueue from 'p-queue';
import pQueue6 from 'p-queue6';

const PQueue6 = pQueue6.default ?? pQueue6;
const adderOf = (queue) => (job) => queue.add(job);

// They differ in whose async context a waiting job starts in: that of its caller, or that of the job before it.
const libraries = {
  'p-limit': (concurrency) => pLimit(concurrency),
  'p-queue': (concurrency) => adderOf(new PQueue({ concurrency })),
  'p-queue 6': (concurrency) => adderOf(new PQueue6({ concurrency })),
  fastq: (concurrency) => fastq.promise((job) => job(), concurrency).push,
};

export const queues = Object.keys(libraries);

/** Returns a function that adds a job to a new queue of that library, and resolves to the job's result. */
export function newQueue(library, concurrency = 1) {
  return libraries[library](concurrency);
}
