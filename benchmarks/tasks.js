// One process's share of a slice. java/src/Slice.java does the same with threads.
import { setTimeout as sleep } from 'node:timers/promises';
import { now } from './clock.js';
import { Counter } from './counter.js';
import { Histogram } from './histogram.js';
import { Timeline } from './timeline.js';

/** Makes every lock object, so that none of that is timed. Resolves to `{ run(schedule), giveUp() }`. */
export async function prepareTasks(job, guardFor, redis) {
  const { contended, writeEvery, permits, inside, insideMs, betweenMs, takesTurns } = job;
  const fenced = job.type === 'fenced';
  const counter = new Counter(redis, job.counterKey);
  const waits = new Histogram();
  const timeline = new Timeline();
  let operations = 0;
  let isOver = false;
  let giveUp;

  const tasks = [];
  for (let index = 0; index < job.tasks; index++) {
    const id = job.process * job.tasks + index;
    const guards = namesOf(job, id).map((name) => guardFor[job.type](name, { ...job, task: id, redis }));
    tasks.push({ id, guards: await Promise.all(guards), askedAt: 0, finished: false });
  }

  function work(isShared, isChecked) {
    if (isShared) return counter.read();
    if (isChecked || inside === 'increment') return counter.increment();
    if (insideMs) return sleep(insideMs);
  }

  async function runTask(task, { countFrom, checkUntil, until }) {
    let entered = 0;
    for (let turn = 0; ; turn++) {
      const asked = now();
      // Players stop only with the turn in hand, or one could wait for a partner that has left.
      if (turn > 0 && (takesTurns ? entered : asked) >= until) break;
      task.askedAt = asked;
      const reads = writeEvery !== undefined && (task.id + turn) % writeEvery !== 0;
      const named = task.guards[turn % task.guards.length];
      const guard = reads ? named.forReading : named;
      const acquired = await guard.acquire();
      entered = now();

      if (contended && !isOver) {
        const isShared = reads || permits !== undefined;
        await work(isShared, entered < checkUntil);
        timeline.record(entered, now(), isShared, fenced ? acquired.token : 0);
      }
      await guard.release(acquired);

      // Waits that end after the slice count too: they are the starved ones.
      if (entered >= countFrom) {
        waits.record(entered - asked);
        if (!contended || entered < until) operations++;
      }
      if (betweenMs) await sleep(betweenMs);
    }
    task.finished = true;
  }

  async function run(schedule) {
    const givenUp = new Promise((resolve) => {
      giveUp = resolve;
    });
    await sleep(Math.max(0, schedule.from - now() - 1));
    while (now() < schedule.from);
    await Promise.race([Promise.all(tasks.map((task) => runTask(task, schedule))), givenUp]);
    isOver = true;

    const finishedAt = now();
    const hung = tasks.filter((task) => !task.finished);
    for (const task of hung) waits.record(finishedAt - task.askedAt);
    const { increments } = counter;
    return { operations, finishedAt, waits, timeline: timeline.snapshot(), increments, hungTasks: hung.length };
  }

  return { run, giveUp: () => giveUp?.() };
}

/** What each of a task's locks is called: a name, or for a multi-lock a list of them. */
function namesOf({ prefix, contended, namesPerTask, members }, task) {
  const numbered = (length) => Array.from({ length }, (_, index) => `${prefix}:${task}:${index}`);
  if (contended) return [`${prefix}:shared`];
  return members ? [numbered(members)] : numbered(namesPerTask);
}
