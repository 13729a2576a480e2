// A `Backend` over a faulty network. It promises what the Redis backend does: calls run in order on one connection,
// and what a broken connection leaves unanswered is doubted and sent again on the next.

export class Link {
  allowsPassing = true;
  #world;
  #host;
  #server;
  #listener;
  #outbox = [];
  #flushQueued = false;
  /** Undefined while it is broken. */
  #connection;
  #listening = false;
  #closed = false;

  constructor(world, host, server) {
    this.#world = world;
    this.#host = host;
    this.#server = server;
    this.clientId = host.name;
    this.address = `${world.seed} ${server.name}`;
    server.links.set(this.clientId, this);
  }

  listen(listener) {
    this.#listener = listener;
    this.#connect();
    this.#subscribe();
  }

  send(sender, command) {
    const createdAt = this.#host.clock.now();
    const { ConnectionError } = this.#world.product;
    const delivery = {
      sender,
      command,
      sent: false,
      withdrawn: false,
      withdraw: () => {
        delivery.withdrawn = true;
      },
      silentSince: () => createdAt,
      explainSilence: () => new ConnectionError(sender.spec.name, 'no answer', new Error('No reply'), true),
      hurry: (since) => {
        if (this.#connection?.heardAt < since) this.#break(0);
      },
    };
    this.#enqueue(delivery);
    return delivery;
  }

  close() {
    this.#closed = true;
    this.#connection = undefined;
    this.#server.table.subscribers.delete(this.clientId);
  }

  /** The network goes down for `duration`, and both ends notice. */
  disconnect(duration) {
    this.#host.trouble(`is cut off from ${this.#server.name} for ${duration} ms`, duration);
    this.#break(duration);
    this.#unsubscribe(duration);
  }

  /** Carries a message from the server. */
  push(message) {
    const { faults } = this.#world;
    const deliver = () => {
      this.#world.log(this.#host.name, 'hears', message);
      if (!this.#closed) this.#listener.message(message, this.#connection?.session);
    };
    const fault = faults.draw(['lost message', 'late message', 'repeated message', 'lost subscription'], 3);
    const delay = fault ? faults.duration() : 0;
    if (fault) this.#host.trouble(`has a ${fault}, ${delay} ms`, delay);
    if (fault === 'lost subscription') this.#unsubscribe(delay);
    if (fault === 'late message' || fault === 'repeated message') this.#host.setTimer(deliver, delay);
    if (!fault || fault === 'repeated message') this.#host.setTimer(deliver, faults.latency());
  }

  #enqueue(delivery) {
    this.#outbox.push(delivery);
    this.#queueFlush();
  }

  #queueFlush() {
    if (this.#flushQueued || this.#outbox.length === 0) return;
    this.#flushQueued = true;
    this.#host.setTimer(() => this.#flush(), 0);
  }

  #flush() {
    this.#flushQueued = false;
    const connection = this.#connection;
    if (!connection) return;
    const { commandTimeout } = this.#world.options;
    const sentAt = this.#host.clock.now();
    const deliveries = this.#outbox.splice(0).filter((delivery) => this.#maySend(delivery, sentAt));
    if (deliveries.length === 0) return;
    for (const delivery of deliveries) delivery.sent = true;
    connection.calls.push({ deliveries, sentAt });
    this.#transmit(connection, {
      caller: { id: this.clientId, info: { host: this.#host.name }, commandTimeout, listening: this.#listening },
      operations: deliveries.map(({ sender: { spec, id, doubted }, command }) => ({ spec, id, doubted, command })),
      voidAfter: Math.ceil(connection.session.serverTime + sentAt - connection.heardAt + commandTimeout),
    });
  }

  /** The server knows a repeat of a command that acts once for only so long. */
  #maySend(delivery, now) {
    const { withdrawn, sent, command, sender } = delivery;
    const actsOnce = command.verb === 'count' || command.verb === 'signal';
    const tooOld = actsOnce && sent && now - delivery.silentSince() > this.#world.options.commandTimeout;
    if (tooOld && !withdrawn) sender.failed(delivery.explainSilence());
    return !withdrawn && !tooOld;
  }

  #transmit(connection, call) {
    if (connection.silent) return;
    const { clock, faults, options } = this.#world;
    const fault = faults.draw(['slow call', 'slow reply', 'lost call', 'lost reply', 'late copy', 'swallowed call']);
    const delay = fault ? faults.duration() : 0;
    const breakAfter = (wait, outage) => {
      connection.silent = true;
      this.#host.setTimer(() => this.#connection === connection && this.#break(outage), wait);
    };
    if (fault) this.#host.trouble(`has a ${fault}, ${delay} ms`, delay + options.commandTimeout);
    if (fault === 'lost call') return breakAfter(faults.latency(), delay);
    if (fault === 'swallowed call') return breakAfter(options.commandTimeout, 0);
    if (fault === 'lost reply') breakAfter(faults.latency(), delay);
    if (fault === 'late copy') breakAfter(faults.latency(), 0);

    const slowness = fault === 'slow call' || fault === 'late copy' ? delay : 0;
    connection.arrivesAt = Math.max(connection.arrivesAt, clock.now() + faults.latency() + slowness);
    const answered = !connection.silent;
    clock.setTimer(() => {
      const result = this.#server.run(call);
      if (!answered) return;
      const returnsAt = clock.now() + faults.latency() + (fault === 'slow reply' ? delay : 0);
      connection.returnsAt = Math.max(connection.returnsAt, returnsAt);
      connection.results.push(result);
      this.#host.setTimer(() => this.#receive(connection), connection.returnsAt - clock.now());
    }, connection.arrivesAt - clock.now());
  }

  #receive(connection) {
    if (this.#connection !== connection) return;
    const { session } = connection;
    const { deliveries, sentAt } = connection.calls.shift();
    const { answers, messages, serverTime } = connection.results.shift();
    Object.assign(session, { serverTime, sentAt });
    connection.heardAt = this.#host.clock.now();
    for (const [index, delivery] of deliveries.entries()) {
      const answer = answers[index];
      if (delivery.withdrawn) continue;
      if (answer === 'late') this.#enqueue(delivery);
      else if (answer instanceof Error) delivery.sender.failed(answer);
      else delivery.sender.answered(answer, sentAt, session);
    }
    for (const message of messages) this.#listener.message(message, session);
  }

  #connect() {
    if (this.#closed) return;
    const now = this.#host.clock.now();
    const session = { serverTime: this.#server.now(), sentAt: now };
    this.#connection = { session, calls: [], results: [], arrivesAt: 0, returnsAt: 0, heardAt: now };
    this.#queueFlush();
  }

  /** Calls that are on their way still run. */
  #break(outage) {
    const connection = this.#connection;
    if (!connection) return;
    this.#host.trouble(`loses its connection to ${this.#server.name}`, outage);
    this.#connection = undefined;
    const unanswered = connection.calls.flatMap(({ deliveries }) => deliveries);
    for (const { sender } of unanswered) sender.doubt();
    this.#outbox.unshift(...unanswered);
    this.#host.setTimer(() => this.#connect(), outage + this.#world.faults.latency());
    this.#listener.unsure(connection.session);
  }

  #subscribe() {
    if (this.#closed) return;
    this.#server.table.subscribers.add(this.clientId);
    this.#setListening(true);
  }

  #unsubscribe(outage) {
    if (!this.#server.table.subscribers.delete(this.clientId)) return;
    const noticedAfter = this.#world.faults.latency();
    this.#host.setTimer(() => this.#setListening(false), noticedAfter);
    this.#host.setTimer(() => this.#subscribe(), noticedAfter + outage + 1);
  }

  #setListening(listening) {
    this.#listening = listening;
    if (this.#connection) this.#listener.unsure(this.#connection.session);
  }
}
