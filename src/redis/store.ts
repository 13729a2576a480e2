import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { ConnectionError } from '../errors.js';
import { isPermanent, Refusal, refusalError } from './failures.js';
import { Link } from './link.js';
import type { Operation, StoreListener } from './operation.js';
import { resolveTarget, type Target } from './target.js';

/** The pause before an operation that Redis turned away for the moment is sent again. */
const RETRY_PAUSE = 25;

export interface StoreSettings {
  readonly prefix: string;
  readonly label: string | undefined;
  readonly commandTimeout: number;
}

/** Redis as the engine sees it: every operation is answered in the end, withdrawn, or fails for good. */
export class Store {
  readonly clientId = randomBytes(9).toString('base64url');
  /** The same for two stores that were pointed at the same data. */
  readonly address: string;
  readonly #prefix: string;
  readonly #commandTimeout: number;
  readonly #link: Link;
  #paused: Operation[] = [];
  #pauseTimer: NodeJS.Timeout | undefined;

  constructor(target: Target | undefined, settings: StoreSettings, listener: StoreListener) {
    const options = resolveTarget(target);
    this.address = JSON.stringify([
      options.host,
      options.port,
      options.path,
      options.sentinels,
      options.name,
      options.db || 0,
    ]);
    this.#prefix = `${options.keyPrefix ?? ''}${settings.prefix}`.toWellFormed();
    this.#commandTimeout = settings.commandTimeout;
    this.#link = new Link(options, {
      clientId: this.clientId,
      identity: `${process.pid} ${hostname().replace(/\s/g, '_')} ${settings.label ?? ''}`,
      channelPrefix: `${this.#prefix}inbox:`,
      commandTimeout: settings.commandTimeout,
      listener,
      setBack: (operation, error) => this.#setBack(operation, error),
    });
  }

  keyOf(name: string): string {
    return `${this.#prefix}{${name}}`;
  }

  send(operation: Operation): void {
    this.#link.send(operation);
  }

  /** Since when Redis has owed an answer. Time in line behind calls that it does answer is not held against it. */
  silentSince(operation: Operation): number {
    return operation.setback ? operation.createdAt : Math.max(operation.createdAt, this.#link.progressAt);
  }

  /** The error for a caller who gives up on `operation`. */
  explainSilence(operation: Operation): Error {
    const cause = operation.setback ?? this.#link.failure ?? new Error('No reply');
    const problem = `no answer from Redis in ${this.#commandTimeout} ms (${cause.message}). Check that it is up and reachable.`;
    return new ConnectionError(operation.sender.name, problem, cause, true);
  }

  close(): void {
    clearTimeout(this.#pauseTimer);
    this.#link.close();
  }

  #setBack(operation: Operation, error: Error): void {
    if (operation.withdrawn) return;
    operation.setback = error;
    if (isPermanent(error)) {
      operation.sender.failed(refusalError(operation.sender.name, error));
    } else if (error instanceof Refusal) {
      if (this.#paused.push(operation) === 1) this.#pauseTimer = setTimeout(() => this.#resume(), RETRY_PAUSE);
    } else {
      this.send(operation);
    }
  }

  #resume(): void {
    const paused = this.#paused;
    this.#paused = [];
    for (const operation of paused) if (!operation.withdrawn) this.send(operation);
  }
}
