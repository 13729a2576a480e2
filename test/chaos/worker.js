// One client process. It runs the commands that seat.js sends, and answers each when it is done.
import { createClient } from 'redis-baton';
import { openHistory } from './history.js';
import { COMMAND_TIMEOUT, LEASE, nameOf, RESOURCES } from './settings.js';
import { recordStalls } from './stalls.js';
import { Workload } from './workload.js';

const PROGRESS_PERIOD = 100;

const { target, dir, seat, life, seed } = JSON.parse(process.argv[2]);
const history = openHistory(dir, `client-${seat}-${life}`);
const client = createClient(target, { watchdogTimeout: LEASE, commandTimeout: COMMAND_TIMEOUT });
const surprise = (error) => process.send({ surprise: `${error.stack}${error.cause ? `\ncause: ${error.cause}` : ''}` });
const workload = new Workload({ client, history, seat, surprise });

const commands = {
  async start() {
    // Meets every primary now, while its replica is there to be counted.
    await Promise.all(
      RESOURCES.map((resource) =>
        client
          .getLock(nameOf(resource))
          .isLocked()
          .catch(() => {}),
      ),
    );
    workload.start(`${seed}/${seat}/${life}`);
  },
  outlastWaits: () => workload.outlastWaits(),
  stop: () => workload.stop(),
  close: () => client.close(),
};

recordStalls(history, seat);
setInterval(() => process.send({ grants: workload.grants }), PROGRESS_PERIOD);
process.on('disconnect', () => process.exit());
process.on('message', async (command) => {
  await commands[command]();
  history.flush();
  process.send({ done: command });
});
