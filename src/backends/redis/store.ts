import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RedisOptions } from 'ioredis';
import type { BackendListener, Sender } from '../../core/backend.js';
import { ReplicationError } from '../../errors.js';
import { now } from '../../support/time.js';
import { Backoff } from './backoff.js';
import type { Batcher } from './batcher.js';
import type { Connection } from './connection.js';
import { type Carrier, RedisDelivery } from './delivery.js';
import type { EncodedCommand } from './encode.js';
import { isMisrouted, isPermanent, outageError, REROUTED, Refusal, refusalError } from './failures.js';
import type { Layout } from './layout.js';
import type { ReplicaSetting } from './replica-tracker.js';
import { Router } from './router.js';
import { slotOf } from './slot.js';

/** A command that went the wrong way is sent again at once a few times, then after a pause. */
const PROMPT_RETRIES = 3;
const SETTLE_PAUSE = 5;

export interface StoreSettings {
  readonly label: string | undefined;
  readonly commandTimeout: number;
  readonly replicas: ReplicaSetting;
  readonly allowEviction: boolean;
}

/** A client's way to Redis: every command is answered in the end, withdrawn, or fails for good. */
export class Store implements Carrier {
  readonly clientId = randomBytes(9).toString('base64url');
  /** The same for two stores that were pointed at the same data. */
  readonly address: string;
  readonly #listeners: BackendListener[] = [];
  readonly #router: Router;
  #used = false;
  #needsSubscriber = false;
  readonly #backoff: Backoff;

  constructor(
    seeds: readonly RedisOptions[],
    readonly layout: Layout,
    settings: StoreSettings,
    reportError: (error: Error) => void,
  ) {
    const { host = 'localhost', port = 6379, path, sentinels, name, db } = seeds[0] as RedisOptions;
    this.address = JSON.stringify([sentinels ? [sentinels, name] : (path ?? `${host}:${port}`), db || 0]);
    let warned = false;
    this.#backoff = new Backoff((delivery) => this.#router.send(delivery), settings.commandTimeout, reportError);
    this.#router = new Router(seeds, {
      clientId: this.clientId,
      identity: `${process.pid} ${hostname().replace(/\s/g, '_')} ${settings.label ?? ''}`,
      channelPrefix: `${this.layout.prefix}inbox:`,
      layout: this.layout,
      commandTimeout: settings.commandTimeout,
      replicas: settings.replicas,
      allowEviction: settings.allowEviction,
      warnOnce: (problem) => {
        if (!warned) process.emitWarning(problem, 'BatonWarning');
        warned = true;
      },
      listener: {
        message: (message, session) => {
          for (const listener of this.#listeners) listener.message(message, session);
        },
        unsure: (session) => {
          for (const listener of this.#listeners) listener.unsure(session);
        },
        error: reportError,
      },
      needsSubscriber: () => this.#needsSubscriber,
      setBack: (delivery, error) => this.#setBack(delivery, error),
    });
  }

  listen(listener: BackendListener): void {
    this.#listeners.push(listener);
  }

  /** A key that leads to each primary. They are known once any command has been answered. */
  shards(): string[] {
    return [...this.#router.shards((number) => `${this.layout.prefix}{${number}}`).values()];
  }

  /** `readResult` makes the reply's result of the JSON that the script answers. */
  send(
    sender: Sender,
    key: string,
    command: EncodedCommand,
    group?: object,
    readResult?: (json: never) => unknown,
  ): RedisDelivery {
    const delivery = new RedisDelivery(this, sender, key, command, group, readResult);
    if (!this.#needsSubscriber && !command.plain) {
      this.#needsSubscriber = true;
      if (this.#used) this.#router.subscribeAll();
    }
    this.#used = true;
    this.#router.send(delivery);
    return delivery;
  }

  /** The connection to the server that has `key`. */
  connectionAt(key: string): Connection {
    return this.#router.batcherFor({ slot: slotOf(key), detour: undefined }).connection;
  }

  /** `command` has been unanswered `since`, and cannot wait for `commandTimeout`. */
  hurry(delivery: RedisDelivery, since: number): void {
    this.#router.lookAgain();
    this.#router.batcherFor(delivery).hurry(since);
  }

  /** Since when Redis has owed an answer. Time in line behind calls that it does answer is not held against it. */
  silentSince(delivery: RedisDelivery): number {
    const { progressAt, connection } = this.#router.batcherFor(delivery);
    return Math.max(delivery.createdAt, delivery.setback ? 0 : Math.max(progressAt, connection.server.grantsFrom));
  }

  /** The error for a caller who gives up on `command`. */
  explainSilence(delivery: RedisDelivery): Error {
    if (delivery.setback instanceof ReplicationError) return delivery.setback;
    const cause = this.#router.batcherFor(delivery).connection.failure ?? delivery.setback ?? new Error('No reply');
    return outageError(
      delivery.sender.spec.name,
      `Redis has ${cause instanceof Refusal ? 'turned it away' : 'not answered'} for ${Math.round(now() - delivery.createdAt)} ms`,
      cause,
    );
  }

  /** Waits until the replicas have the releases that were made, here or on a new primary. */
  async settle(patience: number): Promise<void> {
    const confirmsReleases = ({ connection }: Batcher): boolean => connection.replicas.confirmReleases();
    if (!this.#router.batchers.some(confirmsReleases)) return;
    for (const end = now() + patience; now() < end; await sleep(SETTLE_PAUSE)) {
      if (!this.#router.batchers.some((batcher) => confirmsReleases(batcher) || !batcher.idle)) return;
    }
  }

  close(): void {
    this.#backoff.close();
    this.#router.close();
  }

  #setBack(delivery: RedisDelivery, error: Error): void {
    if (delivery.withdrawn) return;
    const redirected = this.#router.redirect(delivery, error);
    const redirectedBlindly = !redirected && /^(?:MOVED|ASK) /.test(error.message);
    if (isPermanent(error) || redirectedBlindly) {
      delivery.sender.failed(refusalError(delivery.sender.spec.name, error));
      return;
    }
    if (error !== REROUTED) delivery.setback = error;
    if (error !== REROUTED && !delivery.detour) this.#router.lookAgain();
    const pauses = error instanceof Refusal && (++delivery.refusals > PROMPT_RETRIES || !isMisrouted(error));
    if (pauses) this.#backoff.add(this.#router.batcherFor(delivery), delivery);
    else this.#router.send(delivery);
  }
}
