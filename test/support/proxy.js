// A TCP proxy on loopback that makes the link between a client and its server misbehave.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { commandReader } from './resp.js';

const HOST = '127.0.0.1';
const HEALTHY = { swallowing: false, paused: false, refusing: false, latency: 0 };

/**
 * Starts a proxy to the server on `firstPort`. Faults last until `heal()`.
 *
 * A connection that has lost bytes stays silent for good, as one that a firewall has forgotten:
 * TCP never delivers a stream with a hole in it.
 */
export async function startProxy(firstPort) {
  let port = firstPort;
  const faults = { ...HEALTHY };
  const links = new Set();
  const rules = new Set();
  const counts = { connections: 0, commands: new Map() };

  const listener = createServer({ noDelay: true }, (client) => {
    counts.connections++;
    if (faults.refusing) return client.resetAndDestroy();
    const link = new Link(client, connect({ host: HOST, port, noDelay: true }), faults, (command) => {
      counts.commands.set(command[0], (counts.commands.get(command[0]) ?? 0) + 1);
      for (const rule of rules) rule(command, link);
    });
    links.add(link);
    link.closed.then(() => links.delete(link));
  });
  await once(listener.listen(0, HOST), 'listening');

  const proxy = {
    port: listener.address().port,
    url: `redis://${HOST}:${listener.address().port}`,
    /** Sends new connections to another server, as a name does that has been pointed elsewhere. */
    leadTo(nextPort) {
      port = nextPort;
    },
    /** Resets every connection. New ones get through. */
    cut() {
      for (const link of links) link.cut();
    },
    /** Resets every connection, new ones too. */
    refuse() {
      faults.refusing = true;
      proxy.cut();
    },
    /** Drops all traffic silently, that of new connections too. */
    swallow() {
      faults.swallowing = true;
    },
    /** Holds all traffic back, to deliver it on `heal()`. */
    pause() {
      faults.paused = true;
    },
    /** Slows each direction by `latency` ms. */
    delay(latency) {
      faults.latency = latency;
    },
    heal() {
      Object.assign(faults, HEALTHY);
      rules.clear();
      for (const link of links) link.flush();
    },
    /** Calls `rule(command, link)` before each command is passed on. `command[0]` is in upper case. */
    onCommand(rule) {
      rules.add(rule);
    },
    /** Applies `fault(link)` just before the next command that `matches`, and resolves to that link. */
    onNext(matches, fault = () => {}) {
      return new Promise((resolve) => {
        rules.add(function rule(command, link) {
          if (!matches(command)) return;
          rules.delete(rule);
          fault(link);
          resolve(link);
        });
      });
    },
    /** The connections that the client has open. */
    links: () => [...links].filter((link) => link.open),
    /** How many connections were ever made. */
    connections: () => counts.connections,
    /** How many commands of that name, or of any name, clients have sent. */
    commands: (name) => (name ? (counts.commands.get(name) ?? 0) : [...counts.commands.values()].reduce(sum, 0)),
    async stop() {
      listener.close();
      proxy.cut();
      await once(listener, 'close');
    },
  };
  return proxy;
}

const sum = (a, b) => a + b;

/** One client connection and its twin to the server. */
class Link {
  subscribed = false;
  /** Bytes that a rule sets, to be sent in place of the command that it was shown. */
  substitute;
  #client;
  #server;

  constructor(client, server, faults, inspect) {
    this.#client = client;
    this.#server = server;
    this.requests = new Direction(server, faults);
    this.replies = new Direction(client, faults);
    this.closed = Promise.all([this.requests.follow(client), this.replies.follow(server)]);

    const read = commandReader((command, bytes) => {
      if (/^S?SUBSCRIBE$/.test(command[0])) this.subscribed = true;
      this.substitute = undefined;
      inspect(command);
      this.requests.send(this.substitute ?? bytes);
    });
    client.on('data', read);
    server.on('data', (bytes) => this.replies.send(bytes));
  }

  get open() {
    return !this.#client.destroyed;
  }

  /** Goes silent in both directions for good. */
  swallow() {
    this.requests.swallow();
    this.replies.swallow();
  }

  /** Lets requests through, and resets the connection in place of the next reply. */
  cutAtReply() {
    this.replies.swallow();
    this.#server.once('data', () => this.cut());
  }

  /** Resets the client's end alone, so that requests which were held back can still arrive. */
  cutClient() {
    this.#client.resetAndDestroy();
  }

  cut() {
    for (const socket of [this.#client, this.#server]) {
      if (socket.connecting || socket.writableEnded) socket.destroy();
      else if (!socket.destroyed) socket.resetAndDestroy();
    }
  }

  flush() {
    this.requests.flush();
    this.replies.flush();
  }
}

/** The traffic towards one socket, in order. The end of the stream travels as `null`. */
class Direction {
  #socket;
  #faults;
  #backlog = [];
  #timer;
  #held = false;
  #dead = false;

  constructor(socket, faults) {
    this.#socket = socket;
    this.#faults = faults;
  }

  /** Passes on the end of `source`, and resolves then. */
  async follow(source) {
    source.on('error', () => {});
    await new Promise((resolve) => source.once('close', resolve));
    this.send(null);
  }

  swallow() {
    this.#dead = true;
  }

  hold() {
    this.#held = true;
  }

  deliver() {
    this.#held = false;
    this.flush();
  }

  send(bytes) {
    if (this.#faults.swallowing) this.#dead = true;
    if (this.#dead) return;
    this.#backlog.push({ bytes, due: performance.now() + this.#faults.latency });
    this.flush();
  }

  flush() {
    clearTimeout(this.#timer);
    while (this.#backlog.length > 0 && !this.#held && !this.#faults.paused) {
      const early = this.#backlog[0].due - performance.now();
      if (early > 0) {
        this.#timer = setTimeout(() => this.flush(), early);
        return;
      }
      const { bytes } = this.#backlog.shift();
      if (!this.#socket.writable) continue;
      if (bytes) this.#socket.write(bytes);
      else this.#socket.end();
    }
  }
}
