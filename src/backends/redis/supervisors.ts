// Asks whoever would promote a replica: the Sentinels, or the nodes of a Cluster. A primary cannot tell a replica
// that has died from one that is being promoted, and they can.

import type { RedisOptions } from 'ioredis';
import { systemClock } from '../../core/clock.js';
import { quorum } from '../../support/promises.js';
import { NEVER } from '../../support/time.js';
import { sentinelsOf } from './dial.js';
import { isPermanent } from './failures.js';
import type { Info } from './info.js';
import { Socket } from './socket.js';

/** How long the other Sentinels are waited for, once one has answered. */
const LINGER = 100;
/** Sentinels ping each other every second, and the nodes of a Cluster every few. */
const SENTINEL_SILENCE = 2500;
const NODE_SILENCE = 10_000;
/** A replica that has been silent for this long has had the pause that a missing one gets. */
const LONG_GONE = 12_000;

export interface Verdict {
  /** A majority of them is in touch, and takes this server for the primary, with no failover under way. */
  readonly settled: boolean;
  /** They name another primary. */
  readonly deposed: boolean;
  /** The most replicas that they could promote. */
  readonly promotable: number;
  /** How many should be confirming by now, for a client that has seen nothing itself. */
  readonly expected: number;
}

/** Undefined if this user may not ask. `attached` replicas are in step with the primary. */
export type Supervisor = (primary: Info, attached: number) => Promise<Verdict | undefined>;

const UNKNOWN: Verdict = { settled: false, deposed: false, promotable: NEVER, expected: 0 };

export function clusterSupervisor(socket: Socket): Supervisor {
  return async (primary) => {
    const text = await socket.askIfAllowed('cluster', 'nodes');
    if (typeof text !== 'string') return undefined;
    const nodes = text.trim().split('\n').map(readNode);
    const self = nodes.find(({ flags }) => flags.includes('myself'));
    // A host's proxy may make the list up.
    if (nodes.length > 1 && nodes.every(({ heardAt }) => heardAt === 0)) return undefined;
    // It takes a majority to mark a node `fail`.
    const replicas = nodes.filter(({ follows, flags }) => follows === self?.id && !flags.includes('fail'));
    const voters = nodes.filter(({ hasSlots }) => hasSlots);
    const time = Number(primary.server_time_usec) / 1000;
    const inTouch = voters.filter((node) => node === self || (node.isLinked && time - node.heardAt < NODE_SILENCE));
    return {
      settled: 2 * inTouch.length > voters.length,
      deposed: false,
      promotable: replicas.length,
      expected: replicas.every(({ isLinked }) => isLinked)
        ? 0
        : replicas.filter(({ heardAt }) => time - heardAt < LONG_GONE).length,
    };
  };
}

function readNode(line: string) {
  const [id, , flagList = '', follows, , heardAt, , link, slots] = line.split(' ');
  const flags = flagList.split(',');
  const isLinked = link === 'connected' && !flags.includes('fail?');
  return { id, flags, follows, heardAt: Number(heardAt), isLinked, hasSlots: slots !== undefined };
}

type Instance = Readonly<Record<string, string>> & { readonly flags: string };

/** What one Sentinel knows. */
interface View {
  readonly primary: Instance;
  readonly replicas: readonly Instance[];
  readonly peers: readonly Instance[];
}

/** It asks all that are listed, because only the one that leads a failover knows of it at first. */
export function sentinelSupervisor(socket: Socket, options: RedisOptions, silenceLimit: number): Supervisor {
  return async ({ run_id }, attached) => {
    const views = sentinelsOf(options).map((sentinel) => viewOf(sentinel, options.name ?? '', silenceLimit));
    // Right after a failover a Sentinel knows its servers only by address.
    const isOurs = ({ runid, ip, port }: Instance): boolean =>
      runid ? runid === run_id : `${ip}:${port}` === socket.peer;
    try {
      return judge(await quorum(views, 1, (finish) => systemClock.setTimer(finish, LINGER)), isOurs, attached);
    } catch (error) {
      return isPermanent(error as Error) ? undefined : UNKNOWN;
    }
  };
}

function viewOf(sentinel: RedisOptions, name: string, silenceLimit: number): Promise<View> {
  return Socket.use(sentinel, silenceLimit, async (socket) => {
    const ask = (what: string): Promise<unknown> => socket.ask('sentinel', what, name);
    const [primary, replicas, peers] = await Promise.all([ask('master'), ask('replicas'), ask('sentinels')]);
    const readAll = (list: unknown): Instance[] => (list as unknown[]).map(readInstance);
    return { primary: readInstance(primary), replicas: readAll(replicas), peers: readAll(peers) };
  });
}

function readInstance(reply: unknown): Instance {
  const words = reply as string[];
  return Object.fromEntries(words.flatMap((word, at) => (at % 2 ? [] : [[word, words[at + 1]]]))) as Instance;
}

function judge(all: readonly View[], isOurs: (server: Instance) => boolean, attached: number): Verdict {
  const epochOf = ({ primary }: View): number => Number(primary['config-epoch']);
  const views = all.filter((view) => all.every((other) => epochOf(other) <= epochOf(view)));
  const listed = views.flatMap(({ replicas }) => replicas.filter(isOurs));
  // The leader names the old primary until it has pointed every replica at the new one.
  if (listed.some(({ flags }) => flags.includes('promoted'))) return { ...UNKNOWN, settled: true };
  const deposed = views.every(({ primary }) => primary.runid && !isOurs(primary));
  if (listed.length > 0 || views.some(({ primary }) => primary.flags.includes('failover_in_progress'))) {
    return { ...UNKNOWN, deposed: deposed && listed.length > 0, expected: attached + 1 };
  }

  const hasMajority = ({ peers }: View): boolean =>
    2 * (1 + peers.filter((peer) => Number(peer['last-ok-ping-reply']) < SENTINEL_SILENCE).length) > 1 + peers.length;
  const settled = views.some((view) => hasMajority(view) && isOurs(view.primary) && view.primary.flags === 'master');
  const most = (test: (replica: Instance, view: View) => boolean): number =>
    Math.max(...views.map((view) => view.replicas.filter((r) => !r.flags.includes('s_down') && test(r, view)).length));
  const isExpected = (replica: Instance, { primary, peers }: View): boolean => {
    if (Number(replica['last-ok-ping-reply']) > LONG_GONE) return false;
    if (replica['role-reported'] !== 'master') return replica['master-link-status'] === 'ok';
    // A Sentinel that was not asked may have promoted it. The primary before this one has had that role for as long.
    const isNew = Number(replica['role-reported-time']) < Number(primary['role-reported-time']) - SENTINEL_SILENCE;
    return isNew && all.length <= peers.length;
  };
  return { settled, deposed, promotable: settled ? most(() => true) : NEVER, expected: most(isExpected) };
}
