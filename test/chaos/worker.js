// One client process. It runs the commands that seat.js sends, and answers each when it is done.
import { until } from '../support/waiting.js';
import { describeError } from './checks/describe.js';
import { openHistory } from './history.js';
import { LatchGuest } from './latch-guest.js';
import { lockTypes } from './lock-types.js';
import { COMMAND_TIMEOUT, LEASE } from './settings.js';
import { recordStandstills } from './standstills.js';
import { Waits } from './waits.js';
import { Workload } from './workload.js';

const { library, targets, options, titles, relays, dir, seat, life, seed } = JSON.parse(process.argv[2]);
const { createClient } = await import(library);
const history = openHistory(dir, `client-${seat}-${life}`);
const connect = (target) =>
  createClient(target, { ...options, watchdogTimeout: LEASE, commandTimeout: COMMAND_TIMEOUT });
const clients = targets.map(connect);
const [client] = clients;
/** Stands in for another process that acts for the same named owner. */
const peer = connect(targets[0]);
const surprise = (error) => process.send({ surprise: describeError(error) });
const waits = new Waits(history, seat);
const types = lockTypes.filter(({ title }) => titles.includes(title));
const workload = new Workload({ clients, peer, types, history, waits, seat, surprise });
const guest = new LatchGuest({ client, history, waits, seat, surprise, seed: `${seed}/${seat}/${life}` });

const commands = {
  async start() {
    // The first clients all start at once, and the time that they then take to connect is no stall of a lock.
    if (life === 0)
      await Promise.all(clients.map((each) => until(() => each.describeServers().catch(() => false), 30_000)));
    await workload.start(`${seed}/${seat}/${life}`, relays);
  },
  outlastWaits: () => waits.outlast(),
  stop: () => workload.stop(),
  close: () => Promise.all([...clients, peer].map((each) => each.close())),
};

recordStandstills(history, seat);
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
