import { conflict } from './exclusion.js';

/** Well above the margins of a lease, and well below the second after which a check-in hides a missed wake-up. */
const LONGEST_IDLE = 450;

/**
 * Follows each call from its start to its end: grants come in order and without delay, and every error has a cause.
 * A request has the fields of its lock type (see lock-types.js), and the `host` and `options` of its call.
 */
export class Requests {
  /** Off where a lock is forced open, or is held in part by a multi-lock that still waits. */
  seesEveryHold = true;
  #world;
  #open = new Set();
  #serial = 0;
  #endedAt = 0;
  #forcing = 0;
  #lastHost;

  constructor(world) {
    this.#world = world;
  }

  begin(host, type, options) {
    const title = `${host.name}'s ${type.type} #${++this.#serial}`;
    const startedAt = this.#world.clock.now();
    const until = host.clock.now() + (options.wait ?? Infinity);
    const request = { party: title, ...type, title, host, options, startedAt, until, forced: this.#forcing > 0 };
    this.#open.add(request);
    this.#world.log(title, 'asks', { wait: options.wait, lease: options.lease });
    return request;
  }

  granted(request) {
    const world = this.#world;
    request.grantedAt = world.clock.now();
    world.log(request.title, 'is granted');
    world.count(`grant: ${request.type}`);
    if (request.queues) this.#checkOrder(request);
    if (request.queues && world.calm && this.seesEveryHold) this.#checkDelay(request);
    this.#lastHost = request.host;
  }

  end(request, error) {
    const world = this.#world;
    world.log(request.title, 'ends', error ?? '');
    this.#open.delete(request);
    this.#endedAt = world.clock.now();
    if (error === undefined) return;
    world.count(`error: ${error.name}`);
    if (!this.#hasCause(request, error)) world.fail('errors', `${request.title} failed without cause: ${error.stack}`);
  }

  /** `forceUnlock` does not wait for the holder to stop, so nothing is promised of the requests that it may hit. */
  async whileForcing(force) {
    this.seesEveryHold = false;
    this.#forcing++;
    for (const request of this.#open) request.forced = true;
    try {
      await force();
    } finally {
      this.#forcing--;
    }
  }

  get unfinished() {
    return [...this.#open].map(({ title, grantedAt }) => `${title} (${grantedAt ? 'holding' : 'waiting'})`);
  }

  /** A request that has reached the queue is granted before a later one that it conflicts with. */
  #checkOrder(later) {
    const world = this.#world;
    // A plain lock may pass among the tasks of one client.
    if (!later.ordered && (later.host === this.#lastHost || !this.seesEveryHold)) return;
    for (const earlier of this.#open) {
      if (earlier === later) return;
      const { host, startedAt } = earlier;
      const arrivedAt = host === later.host ? startedAt : startedAt + world.faults.longestLatency;
      const isPromised = earlier.ordered && !earlier.forced && host.calmSince(startedAt) && arrivedAt < later.startedAt;
      if (!isPromised || earlier.party === later.party || !conflict(earlier, later)) continue;
      world.count('check: order');
      if (stillWaits(earlier)) world.fail('order', `${later.title} overtook ${earlier.title}`);
    }
  }

  #checkDelay({ title, startedAt, grantedAt }) {
    const world = this.#world;
    // A request that has just given up may have stood in its way.
    if ([...this.#open].some((other) => other.grantedAt === undefined && !stillWaits(other))) return;
    const idle = grantedAt - Math.max(startedAt, this.#endedAt, world.exclusion.changedAt);
    world.count('check: delay');
    if (idle > LONGEST_IDLE) world.fail('progress', `${title} was granted a lock that had been free for ${idle} ms`);
  }

  #hasCause({ host, options, startedAt, grantedAt, until, forced, atCondition }, error) {
    const troubled = !host.calmSince(startedAt);
    const outlastedLease = this.#world.clock.now() - grantedAt > 0.8 * options.lease - 20;
    switch (error.name) {
      case 'AbortError':
        return error === options.signal?.reason;
      case 'LockTimeoutError':
        return host.clock.now() >= until;
      case 'ClientClosedError':
        return host.closed;
      case 'ConnectionError':
        // A wait without limit rides out an outage.
        return troubled && (grantedAt !== undefined || options.wait !== undefined);
      case 'NotHeldError':
        // A condition says this of a hold that was lost.
        return atCondition && troubled;
      case 'LockLostError':
        return troubled || forced || outlastedLease;
      default:
        return false;
    }
  }
}

function stillWaits({ grantedAt, host, until, options }) {
  return grantedAt === undefined && host.clock.now() < until && !options.signal?.aborted;
}
