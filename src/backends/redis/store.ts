import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { RedisOptions } from 'ioredis';
import { ReplicationError } from '../../errors.js';
import { now } from '../../support/time.js';
import type { ReplicaSetting } from './census.js';
import type { Connection } from './connection.js';
import { isPermanent, outageError, REROUTED, Refusal, refusalError } from './failures.js';
import { Layout, RedissonLayout } from './layout.js';
import type { Operation, StoreListener } from './operation.js';
import type { Overhearing } from './overhearing.js';
import { Router } from './router.js';
import { slotOf } from './slot.js';
import { resolveTarget, type Target } from './target.js';

/** An operation that Redis turns away for the moment is sent again at once a few times, then after a pause. */
const PROMPT_RETRIES = 3;
const RETRY_PAUSE = 25;

export interface StoreSettings {
  readonly prefix: string;
  readonly label: string | undefined;
  readonly commandTimeout: number;
  readonly replicas: ReplicaSetting;
  readonly redisson: boolean;
}

/** A primary, and a key that leads to it. */
export interface Shard {
  readonly key: string;
  readonly connection: Connection;
}

/** Redis as the engine sees it: every operation is answered in the end, withdrawn, or fails for good. */
export class Store {
  readonly clientId = randomBytes(9).toString('base64url');
  /** The same for two stores that were pointed at the same data. */
  readonly address: string;
  readonly layout: Layout;
  readonly #router: Router;
  #used = false;
  #needsInbox = false;
  #paused: Operation[] = [];
  #pauseTimer: NodeJS.Timeout | undefined;

  constructor(target: Target | undefined, settings: StoreSettings, listener: StoreListener) {
    const seeds = resolveTarget(target);
    const { host = 'localhost', port = 6379, path, sentinels, name, db, keyPrefix } = seeds[0] as RedisOptions;
    this.address = JSON.stringify([sentinels ? [sentinels, name] : (path ?? `${host}:${port}`), db || 0]);
    const start = (keyPrefix ?? '').toWellFormed();
    this.layout = new (settings.redisson ? RedissonLayout : Layout)(start, start + settings.prefix);
    this.#router = new Router(seeds, {
      clientId: this.clientId,
      identity: `${process.pid} ${hostname().replace(/\s/g, '_')} ${settings.label ?? ''}`,
      channelPrefix: `${this.layout.prefix}inbox:`,
      layout: this.layout,
      commandTimeout: settings.commandTimeout,
      replicas: settings.replicas,
      listener,
      needsInbox: () => this.#needsInbox,
      setBack: (operation, error) => this.#setBack(operation, error),
    });
  }

  /** Known once any operation has been answered. */
  shards(): Shard[] {
    return [...this.#router.shards((number) => `${this.layout.prefix}{${number}}`)].map(([{ connection }, key]) => ({
      key,
      connection,
    }));
  }

  send(operation: Operation): void {
    if (!this.#needsInbox && !operation.ask.plain) {
      this.#needsInbox = true;
      if (this.#used) this.#router.openInboxes();
    }
    this.#used = true;
    const link = this.#router.linkFor(operation);
    link.send(operation);
    if (!link.connection.session) this.#router.lookSoon();
  }

  /** The subscriptions on the server that has `key`. */
  overhearingAt(key: string): Overhearing {
    return this.#router.linkFor({ slot: slotOf(key), detour: undefined }).connection.inbox.overhearing;
  }

  /** `operation` has been unanswered `since`, and cannot wait for `commandTimeout`. */
  hurry(operation: Operation, since: number): void {
    this.#router.lookAgain();
    this.#router.linkFor(operation).hurry(since);
  }

  /** Since when Redis has owed an answer. Time in line behind calls that it does answer is not held against it. */
  silentSince(operation: Operation): number {
    return operation.setback
      ? operation.createdAt
      : Math.max(operation.createdAt, this.#router.linkFor(operation).progressAt);
  }

  /** The error for a caller who gives up on `operation`. */
  explainSilence(operation: Operation): Error {
    if (operation.setback instanceof ReplicationError) return operation.setback;
    const cause = this.#router.linkFor(operation).connection.failure ?? operation.setback ?? new Error('No reply');
    return outageError(
      operation.sender.name,
      `Redis has not answered for ${Math.round(now() - operation.createdAt)} ms`,
      cause,
    );
  }

  close(): void {
    clearTimeout(this.#pauseTimer);
    this.#router.close();
  }

  #setBack(operation: Operation, error: Error): void {
    if (operation.withdrawn) return;
    const redirected = this.#router.redirect(operation, error);
    const redirectedBlindly = !redirected && /^(?:MOVED|ASK) /.test(error.message);
    if (isPermanent(error) || redirectedBlindly) {
      operation.sender.failed(refusalError(operation.sender.name, error));
      return;
    }
    if (error !== REROUTED) operation.setback = error;
    if (error !== REROUTED && !operation.detour) this.#router.lookAgain();
    if (!(error instanceof Refusal) || ++operation.refusals <= PROMPT_RETRIES) this.send(operation);
    else if (this.#paused.push(operation) === 1) this.#pauseTimer = setTimeout(() => this.#resume(), RETRY_PAUSE);
  }

  #resume(): void {
    const paused = this.#paused;
    this.#paused = [];
    for (const operation of paused) if (!operation.withdrawn) this.send(operation);
  }
}
