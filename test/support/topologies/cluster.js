import { HOST } from '../server.js';
import { inParallel } from '../waiting.js';
import { layoutOf, ownerIn, primariesIn, replicasIn, viewOf } from './cluster-view.js';
import { ask, assemble, dataArgs, eventually, fieldsOf, inSync, replicationOf } from './members.js';

const SHARDS = 3;
const SLOTS = 16_384;
const MIGRATE_TIMEOUT = 5000;

/**
 * Three shards with `replicas` replicas each. Every method is asynchronous, and a `key` is a whole Redis key.
 * A killed server's `restart()` rejoins; if it was a primary with replicas, that waits until one is promoted.
 */
export function startCluster({ replicas = 1, nodeTimeout = 2000, args = [] } = {}) {
  const clusterArgs = dataArgs(
    ...['--cluster-enabled', 'yes', '--cluster-node-timeout', nodeTimeout],
    // Any replica may be promoted, none leaves its shard, and a shard that is down stops no other.
    ...['--cluster-replica-validity-factor', 0, '--cluster-migration-barrier', 99],
    ...['--cluster-require-full-coverage', 'no', ...args],
  );
  return assemble(async (start) => {
    const servers = await inParallel(SHARDS * (1 + replicas), () =>
      start({ args: clusterArgs, keeps: ['nodes.conf'] }),
    );
    await form(servers);
    const cluster = operate(servers, replicas);
    if (replicas > 0) for (const server of servers) rejoinOnRestart(server, cluster);
    await cluster.settled();
    return { target: servers[0].url, servers, ...cluster };
  });
}

async function form(servers) {
  const ids = await Promise.all(servers.map(({ admin }) => admin.cluster('MYID')));
  for (const [index, { admin }] of servers.entries()) {
    await admin.cluster('SET-CONFIG-EPOCH', index + 1);
    if (index >= SHARDS) continue;
    const slots = Array.from({ length: SLOTS }, (_, slot) => slot);
    await admin.cluster('ADDSLOTS', ...slots.filter((slot) => Math.floor((slot * SHARDS) / SLOTS) === index));
  }
  // Introducing every pair is quicker than gossip.
  for (const [index, { admin }] of servers.entries()) {
    for (const { port } of servers.slice(0, index)) await admin.cluster('MEET', HOST, port);
  }
  for (const [index, server] of servers.entries()) {
    if (index >= SHARDS) await eventually(() => ask(server, 'CLUSTER', 'REPLICATE', ids[index % SHARDS]));
  }
  // Each greeting tells the replica's new role, which gossip would take seconds to spread.
  for (const replica of servers.slice(SHARDS)) {
    for (const { port } of servers) if (port !== replica.port) await replica.admin.cluster('MEET', HOST, port);
  }
}

function operate(servers, replicas) {
  const views = () => Promise.all(servers.filter(({ isUp }) => isUp).map((server) => viewOf(server, servers)));

  /** The view on which all servers that are up agree. */
  const view = () =>
    eventually(async () => {
      const all = await views();
      return new Set(all.map(layoutOf)).size === 1 && primariesIn(all[0]).length === SHARDS && all[0];
    });

  const slotOf = (key) => servers.find(({ isUp }) => isUp).admin.cluster('KEYSLOT', key);

  const primaries = async () => primariesIn(await view()).map(({ server }) => server);

  async function replicaOf(server) {
    const nodes = await view();
    const primary = nodes.find((node) => node.server === server);
    return replicasIn(nodes, primary)[0]?.server;
  }

  async function isSettled() {
    const nodes = await view();
    for (const primary of primariesIn(nodes)) {
      const followers = replicasIn(nodes, primary).map(({ server }) => server);
      if (followers.length !== replicas || !(await inSync(primary.server, followers))) return false;
    }
    const states = await Promise.all(servers.map(async (server) => fieldsOf(await ask(server, 'CLUSTER', 'INFO'))));
    const allHealthy = (await views()).flat().every(({ isHealthy }) => isHealthy);
    return allHealthy && states.every((state) => state.cluster_state === 'ok');
  }

  /**
   * Moves the slot of `key` to another shard, key by key, and resolves to that shard's primary. While the slot
   * is migrating, `during({ from, to, moveKeys })` runs; the keys stay where they are until it calls `moveKeys`.
   */
  async function moveSlot(key, { during } = {}) {
    const slot = await slotOf(key);
    const nodes = await view();
    const shards = primariesIn(nodes);
    const source = ownerIn(nodes, slot);
    const destination = shards[(shards.indexOf(source) + 1) % SHARDS];
    const [from, to] = [source.server, destination.server];
    const moveKeys = () => migrate(slot, from, to);

    await to.admin.cluster('SETSLOT', slot, 'IMPORTING', source.id);
    await from.admin.cluster('SETSLOT', slot, 'MIGRATING', destination.id);
    try {
      await during?.({ from, to, moveKeys });
    } finally {
      await moveKeys();
      // The destination goes first, so that a redirected client is never sent back.
      for (const { server } of new Set([destination, source, ...shards])) {
        await server.admin.cluster('SETSLOT', slot, 'NODE', destination.id);
      }
    }
    await eventually(async () => ownerIn(await view(), slot).server === to);
    return to;
  }

  /** Has a replica of the primary `server` take its place, in good order, and resolves to that replica. */
  async function failover(server) {
    const replica = await replicaOf(server);
    await replica.admin.cluster('FAILOVER');
    await eventually(async () => (await replicationOf(replica)).role === 'master');
    await eventually(async () => (await primaries()).includes(replica));
    // Redis 6.2 leaves the old primary paused for ten seconds, in which it confirms nothing.
    await ask(server, 'CLIENT', 'UNPAUSE');
    return replica;
  }

  async function keys(pattern) {
    const found = await Promise.all(
      servers.map(async (server) =>
        (await replicationOf(server)).role === 'master' ? server.admin.keys(pattern) : [],
      ),
    );
    return found.flat();
  }

  return {
    primaries,
    primaryOf: async (key) => ownerIn(await view(), await slotOf(key)).server,
    replicaOf,
    /** Resolves once every server that is up has marked `server` as failed. */
    markedDown: (server) =>
      eventually(async () =>
        (await views()).every((nodes) => nodes.some((node) => node.server === server && node.hasFailed)),
      ),
    moveSlot,
    failover,
    /** Needs every server to be up. */
    settled: () => eventually(isSettled),
    keys,
  };
}

async function migrate(slot, from, to) {
  for (;;) {
    const [key] = await from.admin.clusterBuffer('GETKEYSINSLOT', slot, 1);
    if (!key) return;
    await from.admin.call('MIGRATE', HOST, to.port, key, 0, MIGRATE_TIMEOUT, 'REPLACE');
  }
}

// Back as an empty primary, it would wipe its replicas: the restart that no lock survives.
function rejoinOnRestart(server, cluster) {
  const { restart } = server;
  server.restart = async () => {
    await server.kill();
    await eventually(async () => !(await cluster.primaries()).includes(server));
    await restart();
  };
}
