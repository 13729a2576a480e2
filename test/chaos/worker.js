// One client process. It runs the commands that seat.js sends, and answers each when it is done.
import { createClient } from 'redis-baton';
import { openHistory } from './history.js';
import { LatchGuest } from './latch-guest.js';
import { COMMAND_TIMEOUT, LEASE, nameOf, RESOURCES } from './settings.js';
import { recordStalls } from './stalls.js';
import { Waits } from './waits.js';
import { Workload } from './workload.js';

const PROGRESS_PERIOD = 100;

const { target, dir, seat, life, seed } = JSON.parse(process.argv[2]);
const history = openHistory(dir, `client-${seat}-${life}`);
const connect = () => createClient(target, { watchdogTimeout: LEASE, commandTimeout: COMMAND_TIMEOUT });
const client = connect();
/** Stands in for another process that acts for the same named owner. */
const peer = connect();
const surprise = (error) => process.send({ surprise: `${error.stack}${error.cause ? `\ncause: ${error.cause}` : ''}` });
const waits = new Waits(history, seat);
const workload = new Workload({ client, peer, history, waits, seat, surprise });
const guest = new LatchGuest({ client, history, waits, seat, surprise, seed: `${seed}/${seat}/${life}` });

const commands = {
  async start() {
    // Meets every primary now, while its replica is there to be counted.
    const locks = [client, peer].flatMap((each) => RESOURCES.map((resource) => each.getLock(nameOf(resource))));
    await Promise.allSettled(locks.map((lock) => lock.isLocked()));
    workload.start(`${seed}/${seat}/${life}`);
  },
  outlastWaits: () => waits.outlast(),
  stop: () => workload.stop(),
  close: () => Promise.all([client.close(), peer.close()]),
};

recordStalls(history, seat);
setInterval(() => process.send({ grants: workload.grants }), PROGRESS_PERIOD);
process.on('disconnect', () => process.exit());
process.on('message', async (command) => {
  if (command.request) {
    process.send({ request: command.request, answer: await guest.call(command) });
    return;
  }
  await commands[command]();
  history.flush();
  process.send({ done: command });
});
