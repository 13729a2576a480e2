import type { HolderState, LockState } from '../../core/backend.js';
import { type Answer, type CallContext, GONE, OK, type Operation, REFUSED } from './call.js';
import { WHOLE } from './entry.js';
import { Table } from './table.js';

/** What a spin lock's key holds. It keeps either the request's id or the named owner, never both. */
interface Key {
  readonly id: string;
  readonly owner: string | undefined;
  expiry: number;
}

/** Spin locks: each is a plain key with an expiry, and has no queue. */
export class SpinTable extends Table {
  readonly #keys = new Map<string, Key>();

  names(now: number): string[] {
    return [...this.#keys.keys()].filter((name) => this.#get(name, now));
  }

  protected perform({ spec: { name, owner }, id, command }: Operation, { now }: CallContext): Answer {
    const key = this.#get(name, now);
    const own =
      key !== undefined && (owner === undefined ? key.owner === undefined && key.id === id : key.owner === owner);
    switch (command.verb) {
      case 'acquire':
        if (key && !own) return REFUSED;
        this.#keys.set(name, { id: owner === undefined ? id : '', owner, expiry: later(key, now + command.lease) });
        return { outcome: key ? 'found' : 'granted' };
      case 'renew':
        if (own) key.expiry = later(key, now + command.lease);
        return own ? OK : GONE;
      case 'release':
      case 'evict':
        // A key cannot tell one of a named owner's requests from another, so taking one back changes nothing.
        if (command.verb === 'release' && owner !== undefined && !command.forAll) return OK;
        if (own) this.#keys.delete(name);
        return own ? OK : GONE;
      case 'inspect':
        return { outcome: 'ok', result: stateOf(key, command.most !== 0 && (own || !command.ofOwner), now) };
      default:
        throw new TypeError(`A spin lock has no command ${command.verb}.`);
    }
  }

  #get(name: string, now: number): Key | undefined {
    const key = this.#keys.get(name);
    return key && key.expiry >= now ? key : undefined;
  }
}

function later(key: Key | undefined, expiry: number): number {
  return Math.max(key?.expiry ?? expiry, expiry);
}

function stateOf(key: Key | undefined, listed: boolean, now: number): LockState {
  const client = { host: '', pid: 0, label: undefined };
  const holders: HolderState[] = key && listed ? [{ id: key.id, client, elapsed: 0, timeLeft: key.expiry - now }] : [];
  return { kind: 'lock', capacity: WHOLE, used: key ? WHOLE : 0, count: 0, holders, waiters: [] };
}
