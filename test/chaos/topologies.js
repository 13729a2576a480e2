import { startServer } from '../support/server.js';
import { startCluster, startReplicated, startSentinel } from '../support/topologies/index.js';
import { assemble } from '../support/topologies/members.js';
import { inParallel } from '../support/waiting.js';
import { EVICT, FLUSH_ALL, RESTART } from './data-faults.js';
import { lockTypes } from './lock-types.js';
import { ATTACH_REPLICA, FREEZE_REPLICA, KILL_REPLICA } from './replica-faults.js';
import {
  DEMAND_REPLICAS,
  FLUSH_SCRIPTS,
  FREEZE_MINORITY,
  FREEZE_PRIMARY,
  KILL_MINORITY,
  KILL_PRIMARY,
  LEAVE_SLOT,
  MOVE_SLOT,
  PLANNED_FAILOVER,
  REFUSE_SAVE,
} from './server-faults.js';
import { RELAYS, SEMAPHORE, SPIN } from './settings.js';

const ORDINARY_TYPES = lockTypes.filter(({ independent }) => !independent);
const FAILOVER_FAULTS = [FLUSH_SCRIPTS, PLANNED_FAILOVER, KILL_PRIMARY, FREEZE_PRIMARY, FREEZE_REPLICA, KILL_REPLICA];
// A primary that cannot save refuses PING too, which makes Sentinel fail it over.
const SENTINEL_FAULTS = [...FAILOVER_FAULTS, ATTACH_REPLICA, DEMAND_REPLICAS];
const CLUSTER_FAULTS = [...FAILOVER_FAULTS, MOVE_SLOT, MOVE_SLOT, MOVE_SLOT, LEAVE_SLOT, REFUSE_SAVE];

/**
 * Trials run side by side in this order, which keeps the Clusters apart: they take the most CPU. A row has:
 * - `faults`, and `short`, the share of them that a short run makes;
 * - `types`, the lock types that play, `options` for the clients, and `without`, the checks that do not apply;
 * - for a long run, `relays`, fewer where each call costs more, and `calm`, the time to add before each server fault;
 * - `deserts`, if a default client is to vanish from a queue;
 * - `start()`, which resolves to the running topology.
 *
 * That has `servers`, `primaryOf(key)` among them, `keys(pattern)`, `stop()`, whatever its faults need, and
 * `targetsVia(addressOf)`: one target for each independent deployment, reaching each server at `addressOf(server)`.
 */
export const topologies = Object.fromEntries(
  Object.entries({
    replicated: {
      faults: [FREEZE_REPLICA, KILL_REPLICA, ATTACH_REPLICA, REFUSE_SAVE],
      short: [FREEZE_REPLICA],
      async start() {
        const { primary, replicas, ...group } = await startReplicated();
        return { ...group, ...oneAddress(primary), replicaOf: () => replicas[0] };
      },
    },
    'cluster-3': cluster(3, [LEAVE_SLOT, MOVE_SLOT]),
    'sentinel-1': sentinel(1, [KILL_REPLICA, FLUSH_SCRIPTS]),
    standalone: {
      faults: [FLUSH_SCRIPTS, ATTACH_REPLICA, REFUSE_SAVE, DEMAND_REPLICAS],
      deserts: true,
      calm: 15_000,
      start: lone,
    },
    'sentinel-2': sentinel(2, [FREEZE_REPLICA]),
    'cluster-2': cluster(2, [FREEZE_PRIMARY]),
    'redlock-5': independent(5, [FREEZE_MINORITY]),
    'sentinel-3': sentinel(3, [KILL_PRIMARY]),
    redisson: {
      ...cluster(1, [LEAVE_SLOT, MOVE_SLOT], { waitsForSlots: true }),
      options: { redisson: true },
      // This mode does not sort a multi-lock's members, and callers that differ in order block each other.
      types: ORDINARY_TYPES.filter(({ title, resource }) => title !== 'multi' && ![SEMAPHORE, SPIN].includes(resource)),
      without: ['latches'],
    },
    // A latch that the server has lost is open, and a named owner's two clients disagree until both are told.
    forgetful: {
      faults: [EVICT, FLUSH_ALL, RESTART],
      types: ORDINARY_TYPES.filter(({ owned }) => !owned),
      without: ['latches'],
      start: lone,
    },
    'cluster-1': cluster(1, [FREEZE_REPLICA, MOVE_SLOT]),
    'redlock-3': independent(3, [KILL_MINORITY]),
  }).map(([name, row]) => [
    name,
    { types: ORDINARY_TYPES, relays: RELAYS.length, calm: 0, short: row.faults, without: [], ...row },
  ]),
);

async function lone() {
  const server = await startServer({ args: ['--repl-diskless-sync-delay', 0] });
  return { servers: [server], stop: () => server.stop(), ...oneAddress(server) };
}

function oneAddress(server) {
  return {
    primaryOf: async () => server,
    targetsVia: (addressOf) => [addressOf(server)],
    keys: (pattern) => server.admin.keys(pattern),
  };
}

function sentinel(replicas, short) {
  return {
    faults: SENTINEL_FAULTS,
    relays: 150,
    calm: 2000,
    short: [PLANNED_FAILOVER, ...short],
    async start() {
      const group = await startSentinel({ replicas, downAfter: 1000 });
      return {
        ...group,
        primaryOf: () => group.primary(),
        replicaOf: (primary) => group.servers.find((server) => server !== primary),
        targetsVia: (addressOf) => [{ ...group.target, natMap: natMap(group.servers, addressOf) }],
        keys: async (pattern) => (await group.primary()).admin.keys(pattern),
      };
    },
  };
}

function cluster(replicas, short, traits) {
  return {
    faults: CLUSTER_FAULTS,
    relays: 24,
    short: [PLANNED_FAILOVER, ...short],
    async start() {
      const group = await startCluster({ replicas, nodeTimeout: 1000 });
      const { servers } = group;
      // Every node is named, because a new client has to get in whichever is down.
      const targetsVia = (addressOf) => [
        servers.map((server) => ({ ...addressOf(server), natMap: natMap(servers, addressOf) })),
      ];
      return { ...group, ...traits, targetsVia };
    },
  };
}

function independent(count, short) {
  return {
    faults: [KILL_MINORITY, FREEZE_MINORITY, FLUSH_SCRIPTS],
    short,
    relays: 24,
    types: lockTypes.filter((type) => type.independent),
    without: ['order', 'fencing', 'latches', 'conditions', 'durability'],
    start: () =>
      assemble(async (start) => {
        const servers = await inParallel(count, () => start());
        const keys = async (pattern) => (await Promise.all(servers.map(({ admin }) => admin.keys(pattern)))).flat();
        return { servers, keys, primaryOf: async () => servers[0], targetsVia: (addressOf) => servers.map(addressOf) };
      }),
  };
}

function natMap(servers, addressOf) {
  return Object.fromEntries(servers.map((server) => [new URL(server.url).host, addressOf(server)]));
}
