// The real script on a real server, behind the interface of the memory backend's tables.
import { readFileSync } from 'node:fs';
import { CHANNEL_PREFIX, callScript, SCRIPT } from './wire.js';

const ON_CLOCK = readFileSync(new URL('set-clock.lua', import.meta.url), 'utf8') + SCRIPT;
const KEY_PREFIX = 'lock:';

export class ScriptTable {
  #redis;
  #subscriber;
  #published = [];

  static async open(redis) {
    const table = new ScriptTable();
    table.#redis = redis;
    table.#subscriber = redis.duplicate();
    // A pattern hears every message, and does not count as a client's subscription.
    table.#subscriber.on('pmessage', (_, __, text) => text && table.#published.push(...text.split('\n')));
    await table.#subscriber.psubscribe(`${CHANNEL_PREFIX}*`);
    return table;
  }

  close() {
    this.#subscriber.disconnect();
  }

  async setSubscribed(clientId, subscribed) {
    await this.#subscriber[subscribed ? 'subscribe' : 'unsubscribe'](CHANNEL_PREFIX + clientId);
  }

  /** The names of all keys, as of the last call. */
  async keys() {
    return (await this.#redis.keys(`${KEY_PREFIX}*`)).map(nameOf);
  }

  /** The names of the hashes that match. They are too few for a second page. */
  async scan(pattern) {
    const scan = { key: 'any', id: 'ann:0', kind: 'server', verb: 'scan', cursor: '0', pattern: KEY_PREFIX + pattern };
    const { replies } = await callScript(this.#redis, 'ann', [scan], { voidAfter: Number.MAX_SAFE_INTEGER });
    return JSON.parse(replies[0].slice('ok 0 '.length)).slice(1).map(nameOf);
  }

  /** A clash is answered with `{ clash }`, the use that the name is in. */
  async run({ caller, operations, voidAfter }, now, spin, steps) {
    const script = steps === undefined ? ON_CLOCK : withSteps(steps);
    const { commandTimeout, listening } = caller;
    const group = operations[0].command.group !== undefined;
    const encoded = operations.map((operation) => encode(operation, spin));
    const [, { replies, messages }] = await Promise.all([
      this.#redis.set('clock', now),
      callScript(this.#redis, caller.id, encoded, { script, group, voidAfter, commandTimeout, listening }),
    ]);
    await this.#subscriber.ping();
    return {
      answers: replies.map((line, index) => decodeReply(line, operations[index].command)),
      messages: [...messages, ...this.#published.splice(0)].map(decodeMessage),
    };
  }
}

const withSteps = (steps) => ON_CLOCK.replace(/local stepsLeft = .*/, `local stepsLeft = ${steps}`);
const nameOf = (key) => key.slice(KEY_PREFIX.length);

function encode({ spec, id, doubted, command }, spin) {
  const { name, kind, weight, permits, fenced, owner } = spec;
  const { group: _, full, ...terms } = command;
  const all = { key: KEY_PREFIX + name, id, weight, permits, fenced, owner, ...terms };
  all.kind = spin ? 'spin' : kind !== 'lock' && kind;
  all.bury = command.verb === 'release' && doubted;
  all.brief = command.verb === 'inspect' && !full;
  if (command.last || command.pushedLease >= command.lease) all.pushedLease = undefined;
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== false));
}

function decodeReply(line, { verb }) {
  const [outcome, number, ...words] = line.split(' ');
  const [value, detail] = [Number(number ?? 0), words.join(' ')];
  if (outcome === 'error') throw new Error(detail);
  if (outcome === 'late') return outcome;
  if (outcome === 'clash') return { clash: detail === 'semaphore' ? `a semaphore of ${value} permits` : `a ${detail}` };
  if (verb === 'inspect') return { outcome, result: decodeState(JSON.parse(detail)) };
  if (outcome === 'queued' || outcome === 'waiting') return { outcome, checkIn: value, ahead: detail || undefined };
  return { outcome, token: value || undefined };
}

function decodeState({ holders, waiters, ...state }) {
  const decode = ({ card, token, ...request }) => {
    const [, pid = 0, host = ''] = card.split(' ');
    return { ...request, client: { host, pid: Number(pid) }, token: token && Number(token) };
  };
  return { ...state, holders: holders.map(decode), waiters: waiters.map(decode) };
}

function decodeMessage(line) {
  const [kind, id, value, token, key] = line.split(' ');
  if (kind === 'evicted') return { kind, id };
  if (kind === 'expiring') return { kind, id, checkIn: Number(value) };
  if (kind === 'extended') return { kind, id, lease: Number(value) };
  return { kind, id, expiry: Number(value), token: Number(token) || undefined, name: nameOf(JSON.parse(key)) };
}
