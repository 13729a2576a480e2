// One process of a run: opens a contender, runs its share of the tasks on the parent's schedule, and reports.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { now } from './clock.js';
import { contenders } from './contenders/index.js';
import { Counter } from './counter.js';
import { Histogram } from './histogram.js';
import { Timeline } from './timeline.js';
import { workloads } from './workloads.js';

process.on('disconnect', () => process.exit());

const job = JSON.parse(process.argv[2]);
const workload = workloads.find(({ name }) => name === job.workload);
const lockFor = await contenders.find(({ name }) => name === job.contender).open(job.server);
const counter = new Counter(new Redis(job.server.url));
const waits = new Histogram();
const timeline = new Timeline();
let operations = 0;

async function runTask(task, { checkUntil, measureFrom, measureUntil }) {
  const { contended, inside, between } = workload;
  for (let turn = 0; ; turn++) {
    const asked = now();
    if (asked >= measureUntil) break;
    task.askedAt = asked;
    const lock = task.locks[turn % task.locks.length];
    const acquired = await lock.acquire();
    const entered = now();

    if (contended) {
      // An empty section is too short to show a broken lock, so the warm-up starts with one that would.
      await (entered < checkUntil ? counter.increment() : inside?.(counter));
      if (entered >= measureFrom) timeline.record(entered, now());
    } else if (inside) {
      await inside(counter);
    }
    await lock.release(acquired);

    if (entered >= measureFrom) {
      // Waits that end after the window count too: they are the starved ones.
      waits.record(entered - asked);
      if (entered < measureUntil) operations++;
    }
    if (between) await between();
  }
  task.finished = true;
}

const tasks = Array.from({ length: workload.tasks }, (_, index) => ({
  locks: workload.namesOf(job.process * workload.tasks + index).map((name) => lockFor(name, workload)),
  askedAt: 0,
  finished: false,
}));

await counter.read();
process.send('ready');
const [schedule] = await once(process, 'message');
await Promise.race([Promise.all(tasks.map((task) => runTask(task, schedule))), sleep(schedule.giveUpAt - now())]);

const hung = tasks.filter((task) => !task.finished);
for (const task of hung) waits.record(now() - task.askedAt);
process.send({
  operations,
  waits,
  timeline: timeline.snapshot(),
  increments: counter.increments,
  hungTasks: hung.length,
});
