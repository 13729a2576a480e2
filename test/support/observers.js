import { setImmediate as nextTurn } from 'node:timers/promises';

/** A critical section that counts its passes, and the most callers that were ever inside at once. */
export function criticalSection() {
  let inside = 0;
  const section = {
    passes: 0,
    mostInside: 0,
    async pass(work = nextTurn) {
      section.mostInside = Math.max(section.mostInside, ++inside);
      await work();
      inside--;
      section.passes++;
    },
  };
  return section;
}

/** A list that grows with the payload of each such event. */
export function recordEvents(client, event) {
  const payloads = [];
  client.on(event, (payload) => payloads.push(payload));
  return payloads;
}

/** Whether `lock` can be taken right now. Leaves it as it was. */
export async function canTake(lock) {
  if (!(await lock.tryLock())) return false;
  await lock.unlock();
  return true;
}
