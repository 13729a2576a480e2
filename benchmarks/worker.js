// One process of one contender. It does as the parent says, and nothing in between.
import { now } from './clock.js';
import { connect } from './connect.js';
import { contenders } from './contenders/index.js';
import { prepareTasks } from './tasks.js';

const contender = contenders.find(({ name }) => name === process.argv[2]);
let session;
let redis;
let tasks;

const verbs = {
  async open({ targets }) {
    session = await contender.open(targets);
    redis = connect(targets[0]);
    await redis.ping();
  },
  async prepare(job) {
    tasks = await prepareTasks(job, session.guardFor, redis);
    return { now: now() };
  },
  run: (schedule) => tasks.run(schedule),
  async close() {
    redis.disconnect();
    await session.close();
  },
};

process.on('disconnect', () => process.exit());
process.on('message', async ({ verb, ...details }) => {
  // The pending `run` answers for it.
  if (verb === 'giveUp') return tasks.giveUp();
  try {
    process.send((await verbs[verb](details)) ?? {});
  } catch (error) {
    process.send({ error: String(error) });
  }
});
