// What the script should do, written as plainly as possible: arrays, and no thought for speed.
const WHOLE = 1_000_000_000;

export class ModelLock {
  holders = [];
  queue = [];
  buried = new Set();
  /** Undefined for a lock. */
  permits;
  /** A token is the number of its grant here: the real ones have to be in the same order. */
  #lastToken = 0;

  /** `tell(id, kind, token)` records a message. `isDead(id, caller)` says whether a waiter is to be skipped. */
  constructor(tell, isDead) {
    this.tell = tell;
    this.isDead = isDead;
  }

  /** Brief leases run out between calls. The next operation finds them gone. */
  passTime() {
    this.holders = this.holders.filter((holder) => !holder.brief);
  }

  get used() {
    return this.holders.reduce((sum, { weight }) => sum + weight, 0);
  }

  tokenOf(id) {
    return this.holders.find((holder) => holder.id === id)?.token;
  }

  acquire({ id, weight = WHOLE, lease, last, permits, fenced }, caller) {
    if (this.buried.has(id)) return 'refused';
    const known = this.#find(id);
    if (permits !== this.permits && this.holders.length + this.queue.length > 0) return 'clash';
    this.permits = permits;
    const request = known ?? { id, weight, fenced, brief: lease === 1 };
    if (!known) this.queue.push(request);
    this.#grant(caller, id);
    if (this.holders.includes(request)) return known ? 'found' : 'granted';
    if (!last) return known ? 'waiting' : 'queued';
    this.release({ id }, caller);
    return 'refused';
  }

  renew({ id, downgrade }, caller) {
    const holder = this.holders.find((each) => each.id === id);
    if (holder) holder.brief = false;
    if (holder && downgrade) holder.weight = 1;
    this.#grant(caller);
    return holder ? 'ok' : 'gone';
  }

  release({ id, bury }, caller) {
    if (this.buried.has(id)) return 'gone';
    const known = this.#find(id);
    this.holders = this.holders.filter((each) => each !== known);
    this.queue = this.queue.filter((each) => each !== known);
    if (bury) this.buried.add(id);
    this.#grant(caller);
    return known ? 'ok' : 'gone';
  }

  evict({ id }, caller) {
    const held = this.holders.some((each) => each.id === id);
    if (held) this.tell(id, 'evicted');
    this.holders = this.holders.filter((each) => each.id !== id);
    this.#grant(caller);
    return held ? 'ok' : 'gone';
  }

  #find(id) {
    return [...this.holders, ...this.queue].find((each) => each.id === id);
  }

  #grant(caller, asker) {
    const capacity = this.permits ?? WHOLE;
    while (this.queue.length > 0 && this.used < capacity) {
      const [head] = this.queue;
      const dead = this.isDead(head.id, caller);
      if (!dead && this.used + head.weight > capacity) return;
      this.queue.shift();
      if (dead) continue;
      this.holders.push(head);
      if (head.fenced) head.token = ++this.#lastToken;
      if (head.id !== asker) this.tell(head.id, 'granted', head.token);
    }
  }
}
