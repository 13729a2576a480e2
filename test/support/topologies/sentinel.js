import { HOST } from '../server.js';
import { inParallel } from '../waiting.js';
import { ask, assemble, dataArgs, eventually, inSync, replicationOf } from './members.js';
import { following } from './replicated.js';

const NAME = 'main';
const SENTINELS = 3;
const QUORUM = 2;

/**
 * A primary and its replicas, watched by three Sentinels. A killed server's `restart()` brings it back
 * as a replica; if it was the primary, that waits until another has been promoted.
 */
export function startSentinel({ replicas = 1, downAfter = 1500, args = [] } = {}) {
  return assemble(async (start) => {
    const servers = await inParallel(1 + replicas, () => start({ args: dataArgs(...args) }));
    const [first, ...rest] = servers;
    for (const server of rest) await server.admin.replicaof(HOST, first.port);
    // A Sentinel looks for replicas when it starts, and then only every ten seconds.
    await eventually(() => inSync(first, rest));
    const config = configFor(first, downAfter);
    const sentinels = await inParallel(SENTINELS, () => start({ config, args: ['--sentinel'] }));

    const group = operate(servers, sentinels);
    for (const server of servers) rejoinOnRestart(server, group);
    await group.settled();
    return {
      target: { name: NAME, sentinels: sentinels.map(({ port }) => ({ host: HOST, port })) },
      url: `redis+sentinel://${sentinels.map(({ port }) => `${HOST}:${port}`).join(',')}/${NAME}`,
      servers,
      sentinels,
      ...group,
    };
  });
}

function configFor(primary, downAfter) {
  return [
    `sentinel monitor ${NAME} ${HOST} ${primary.port} ${QUORUM}`,
    `sentinel down-after-milliseconds ${NAME} ${downAfter}`,
    // A split vote is tried again after twice this.
    `sentinel failover-timeout ${NAME} 3000`,
    '',
  ].join('\n');
}

function operate(servers, sentinels) {
  const askAll = (...command) =>
    Promise.all(sentinels.filter(({ isUp }) => isUp).map((sentinel) => ask(sentinel, 'SENTINEL', ...command)));

  async function agreedPrimary() {
    const ports = new Set((await askAll('GET-MASTER-ADDR-BY-NAME', NAME)).map((address) => Number(address?.[1])));
    return ports.size === 1 ? servers.find(({ port }) => ports.has(port)) : undefined;
  }

  async function sentinelsAreReady() {
    const primaries = (await askAll('MASTER', NAME)).map(toObject);
    const replicas = (await askAll('REPLICAS', NAME)).map((list = []) => list.map(toObject));
    const isCalm = (state) => state.flags === 'master' && Number(state['num-other-sentinels']) === SENTINELS - 1;
    const canPromote = (list) => list.filter(({ flags }) => flags === 'slave').length === servers.length - 1;
    return primaries.every(isCalm) && replicas.every(canPromote);
  }

  async function isSettled() {
    const primary = await agreedPrimary();
    if (!primary || (await replicationOf(primary)).role !== 'master' || !(await sentinelsAreReady())) return false;
    const others = servers.filter((server) => server !== primary);
    // The Sentinels would demote a deposed primary too, but only after some ten seconds.
    for (const server of others) await ask(server, 'REPLICAOF', HOST, primary.port);
    return inSync(primary, others);
  }

  /** The primary that all Sentinels name. */
  const primary = () => eventually(agreedPrimary);

  /** Resolves to the server that the Sentinels promote in place of `old`. */
  const successorOf = (old) =>
    eventually(async () => {
      const current = await agreedPrimary();
      return current !== old && current;
    });

  async function isMarkedDown(replica) {
    const isDown = ({ port, flags }) => Number(port) === replica.port && flags.includes('s_down');
    return (await askAll('REPLICAS', NAME)).every((list = []) => list.map(toObject).some(isDown));
  }

  return {
    primary,
    successorOf,
    /** Resolves once every Sentinel holds `replica` to be down. */
    markedDown: (replica) => eventually(() => isMarkedDown(replica)),
    /** Resolves to the new primary. The old one goes on taking writes until it is demoted. */
    async failover() {
      const old = await primary();
      const sentinel = sentinels.find(({ isUp }) => isUp);
      await eventually(async () => {
        const { port, flags } = toObject(await ask(sentinel, 'SENTINEL', 'MASTER', NAME));
        if (port && Number(port) !== old.port) return true;
        // A failover that took too long is given up, and has to be asked for again.
        if (flags === 'master') await ask(sentinel, 'SENTINEL', 'FAILOVER', NAME);
      });
      return successorOf(old);
    },
    /** Needs every server to be up. */
    settled: () => eventually(isSettled),
  };
}

// Back as an empty primary, it would wipe its replicas: the restart that no lock survives.
function rejoinOnRestart(server, group) {
  const { restart } = server;
  server.restart = async () => {
    await server.kill();
    await restart({ moreArgs: following(await group.successorOf(server)) });
  };
}

function toObject(reply = []) {
  if (!Array.isArray(reply)) return reply;
  return Object.fromEntries(reply.flatMap((name, index) => (index % 2 ? [] : [[name, reply[index + 1]]])));
}
