/** One table of the memory backend, with a clock of its own, at the far end of the network. */
export class Server {
  /** By client id. */
  links = new Map();
  #world;
  #offset;

  constructor(world, name, table) {
    this.#world = world;
    this.#offset = 1_800_000_000_000 + world.random.between(0, 100_000);
    this.name = name;
    this.table = table;
  }

  now() {
    return Math.floor(this.#world.clock.now()) + this.#offset;
  }

  /** Messages for other clients are sent to them. The caller's own come back with the answers. */
  run(call) {
    const serverTime = this.now();
    const { answers, messages } = this.table.run(call, serverTime);
    this.#world.ran(this, call, answers);
    const own = [];
    for (const message of messages) {
      const clientId = message.id.split(':')[0];
      if (clientId === call.caller.id) own.push(message);
      else if (this.table.subscribers.has(clientId)) this.links.get(clientId).push(message);
    }
    return { answers, messages: own, serverTime };
  }

  /** The holders and waiters of every name. */
  requests() {
    const now = this.now();
    const inspect = (name) => ({ spec: { name }, id: 'checker:0', command: { verb: 'inspect', full: true } });
    const call = { caller: { id: 'checker' }, operations: this.table.names(now).map(inspect), voidAfter: now };
    return this.table.run(call, now).answers.flatMap(({ result }) => [...result.holders, ...result.waiters]);
  }
}
