import type { RedisOptions } from 'ioredis';
import { systemClock, type Timer } from '../../core/clock.js';
import type { ServerInfo } from '../../core/server-info.js';
import { ignore } from '../../support/promises.js';
import { now } from '../../support/time.js';
import { isSwitchedOff, Refusal } from './failures.js';
import { ageOf, type Info, isOneServer, mayEvict, parseInfo, replicasIn } from './info.js';
import { type ReplicaSetting, ReplicaTracker } from './replica-tracker.js';
import type { Socket } from './socket.js';
import { clusterSupervisor, type Supervisor, sentinelSupervisor } from './supervisors.js';

/** How long holders need to reconnect to a server that has restarted, and to find that it has forgotten them. */
const RESTART_PAUSE = 1500;
/** A new client cannot tell a restart from a first start, so it waits only for holders whose connection was reset. */
const FIRST_PAUSE = 750;
/** A node that has started refuses every command for this long, so no holder can be told meanwhile. */
const CLUSTER_START = 2000;

/** The seconds within which evictions between two readings count as still going on. */
const RECENT = 5;

const UNCONFIRMED =
  'Redis refuses WAIT, so replicas cannot confirm locks, and a failover can give a lock to two holders. ' +
  'Allow WAIT, or accept that with the option replicas: 0.';

export interface MonitorSettings {
  readonly channelPrefix: string;
  readonly commandTimeout: number;
  readonly replicas: ReplicaSetting;
  readonly allowEviction: boolean;
  warnOnce(problem: string): void;
}

/** Follows what decides whether a server's grants can be trusted: its replicas, its memory and its age. */
export class ServerMonitor {
  readonly tracker: ReplicaTracker;
  info: Info = {};
  isOneServer = false;
  mayEvict = false;
  /** Set while the server is too new for grants. */
  holdingBack: Timer | undefined = undefined;
  grantsFrom = 0;
  private readonly supervisor: Supervisor | undefined;
  private isReviewing = false;
  /** The server that a connection last led to, and when it was last heard from. */
  private met: { readonly runId: string | undefined; at: number } | undefined = undefined;
  private wasLoading = false;

  /** `ready` is called when grants are no longer held back. */
  constructor(
    private readonly socket: Socket,
    private readonly options: RedisOptions,
    private readonly isClusterNode: boolean,
    private readonly settings: MonitorSettings,
    private readonly ready: () => void,
  ) {
    const ofCluster = isClusterNode ? clusterSupervisor(socket) : undefined;
    this.supervisor = options.sentinels ? sentinelSupervisor(socket, options, settings.commandTimeout / 2) : ofCluster;
    this.tracker = new ReplicaTracker(socket, settings.replicas, settings.channelPrefix, this.supervisor);
  }

  /** For each new connection. */
  async meet(): Promise<void> {
    const { settings, tracker } = this;
    const waiting = settings.replicas === 'auto' ? this.socket.askIfAllowed('wait', 0, 0) : 0;
    const [waited, info] = await Promise.all([waiting, this.readInfo()]);
    const isTold = info.role !== undefined;
    if (waited === undefined && (!isTold || replicasIn(info).length > 0)) settings.warnOnce(UNCONFIRMED);
    tracker.connected(waited !== undefined);
    if (!isTold && tracker.mayCountByWait) tracker.saw(Number(waited), now());
    this.isOneServer = isOneServer(info) || this.options.sentinels !== undefined;
    this.holdBackIfNew(info);
    await tracker.review(info);
  }

  /** Once a second. */
  async follow(): Promise<void> {
    const { tracker } = this;
    const isCounting = this.info.role === undefined && tracker.mayCountByWait;
    const reading = this.readInfo();
    if (isCounting) this.socket.send('wait', ['0', '0'], (count) => tracker.saw(Number(count), now()), ignore);
    const info = await reading;
    if (this.met) this.met.at = now();
    if (this.isReviewing) return;
    this.isReviewing = true;
    await tracker.review(info).finally(() => {
      this.isReviewing = false;
    });
  }

  async describe(): Promise<ServerInfo> {
    const { socket } = this;
    const [info, waited] = await Promise.all([this.readInfo(), socket.askIfAllowed('wait', 0, 0)]);
    const setting = info.aof_enabled === '1' ? await socket.askIfAllowed('config', 'get', 'appendfsync') : undefined;
    const product = info.server_name ?? (info.redis_version && 'redis');
    const facts = {
      product,
      version: info[`${product}_version`],
      replicas: info.role && replicasIn(info).length,
      hasQuorum: info.run_id && (await this.supervisor?.(info, 0))?.settled,
      maxMemory: info.maxmemory && Number(info.maxmemory),
      evictionPolicy: info.maxmemory_policy,
      appendOnly: info.aof_enabled && info.aof_enabled === '1',
      appendFsync: (setting as string[] | undefined)?.[1],
    };
    const known = Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
    return { address: socket.peer, confirmations: this.tracker.required, canConfirm: waited !== undefined, ...known };
  }

  private holdBackIfNew(info: Info): void {
    const { met, wasLoading } = this;
    this.met = { runId: info.run_id, at: now() };
    this.wasLoading = info.loading === '1';
    if (met?.runId === info.run_id && !wasLoading) return;
    // Its age includes the time that it took to load its data, in which no holder could be told.
    const hasRestarted = wasLoading || (met && ageOf(info) < now() - met.at);
    const pause = (hasRestarted ? RESTART_PAUSE : FIRST_PAUSE - ageOf(info)) + (this.isClusterNode ? CLUSTER_START : 0);
    const end = (): void => {
      this.holdingBack = undefined;
      this.ready();
    };
    this.holdingBack?.cancel();
    this.holdingBack = pause > 0 ? systemClock.setTimer(end, pause) : undefined;
    if (pause > 0) this.grantsFrom = now() + pause;
  }

  /** With callbacks, so that what it learns takes effect ahead of the replies that follow it. */
  private readInfo(): Promise<Info> {
    return new Promise((resolve, reject) => {
      const read = (text: unknown): void => {
        const info = parseInfo(text);
        if ((info.redis_mode ?? info.server_mode) === 'sentinel') {
          reject(new Refusal('locks are not available on a Sentinel itself'));
        } else if (/slave|replica/.test(info.role ?? '')) {
          reject(new Error('The server is a replica, not a primary'));
        } else {
          const isRecent = Number(info.uptime_in_seconds) - Number(this.info.uptime_in_seconds) < RECENT;
          this.mayEvict = !this.settings.allowEviction && mayEvict(info, isRecent ? this.info : {});
          this.info = info;
          this.wasLoading ||= info.loading === '1';
          this.tracker.read(info);
          resolve(info);
        }
      };
      this.socket.send('info', [], read, (error) => (isSwitchedOff(error) ? read('') : reject(error)));
    });
  }
}
