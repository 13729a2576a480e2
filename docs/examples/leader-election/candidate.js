// One instance of a service. Whichever holds the lock leads, and the others stand in its queue.
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'redis-baton';

// A leader that crashes is replaced within `watchdogTimeout`. In production, keep it well above your longest pause.
const baton = createClient(process.env.REDIS_URL, { prefix: process.env.KEY_PREFIX, watchdogTimeout: 1000 });
const leadership = baton.getFencedLock('leader');

// Closing ends a wait, and aborts a leader's signal so that it steps down.
let stopping = false;
for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) {
  process.on(event, async () => {
    stopping = true;
    await baton.close();
    process.exit();
  });
}

async function lead({ signal, token }) {
  while (!signal.aborted) {
    // The leader's work goes here. The token numbers its term, so that a store can refuse a deposed leader.
    process.send?.({ term: token });
    await sleep(50, undefined, { signal });
  }
}

while (!stopping) {
  try {
    await leadership.withLock(lead);
  } catch (error) {
    if (stopping) break;
    console.error(`Not leading, and standing again: ${(error.cause ?? error).message}`);
    await sleep(100);
  }
}
