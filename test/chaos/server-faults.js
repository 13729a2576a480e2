// Faults that touch every client. `strike({ redis, key, random })` resolves once the servers are whole again.
import { sleep, until } from '../support/waiting.js';

const ELECTION_TIMEOUT = 30_000;

export const FLUSH_SCRIPTS = {
  title: 'flush scripts',
  strike: ({ redis }) => Promise.all(redis.servers.map(({ admin }) => admin.script('FLUSH'))),
};

export const FAILOVERS = [
  failover('manual failover', (redis, primary) => redis.failover(primary)),
  failover('kill primary', async (redis, primary, key) => {
    await primary.kill();
    await replaced(redis, primary, key);
    await primary.restart();
  }),
  failover('freeze primary', async (redis, primary, key) => {
    primary.freeze();
    // It wakes up believing that it is still the primary, with calls waiting on its sockets.
    await replaced(redis, primary, key).finally(() => primary.thaw());
  }),
];

export const MOVE_SLOT = {
  title: 'move slot',
  strike: ({ redis, key, random }) =>
    redis.moveSlot(key, {
      async during({ moveKeys }) {
        await sleep(random.between(0, 200));
        await moveKeys();
        await sleep(random.between(0, 200));
      },
    }),
};

function failover(title, depose) {
  return {
    title,
    isFailover: true,
    async strike({ redis, key }) {
      await depose(redis, await redis.primaryOf(key), key);
      await redis.settled();
    },
  };
}

function replaced(redis, primary, key) {
  return until(async () => (await redis.primaryOf(key)) !== primary, ELECTION_TIMEOUT);
}
