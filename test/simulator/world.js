import { randomStream } from '../chaos/random.js';
import { VirtualClock } from '../support/virtual-clock.js';
import { Exclusion } from './checks/exclusion.js';
import { Withdrawals } from './checks/leftovers.js';
import { Requests } from './checks/requests.js';
import { Faults } from './faults.js';
import { Host } from './host.js';
import { Link } from './link.js';
import { Server } from './server.js';

/** One run: its clock, servers, hosts and checks. Every choice in it comes from the seed. */
export class World {
  violations = [];
  /** Until the first fault. */
  calm = true;
  exclusion = new Exclusion(this);
  requests = new Requests(this);
  #withdrawals = new Withdrawals(this);
  #site;
  #counts;
  #trace;

  /** `counts` collects how often each thing happened. `trace`, if given, gets a line for every event. */
  constructor(product, seed, counts, trace) {
    this.product = product;
    this.seed = seed;
    this.#counts = counts;
    this.#trace = trace;
    const random = randomStream('simulator', seed);
    this.random = random;
    this.clock = new VirtualClock({
      start: 0,
      random: () => random.between(0, 1023) / 1024,
      afterStep: () => this.exclusion.check(),
    });
    this.options = { watchdogTimeout: random.pick([600, 1500, 3000]), commandTimeout: random.pick([300, 1000]) };
    /** After a fault, a client may need a timeout and a check-in to catch up. */
    this.recovery = this.options.commandTimeout + 1100;
    this.faults = new Faults(random, this.options, (what) => this.count(what));
  }

  /** Starts the servers, and two or three hosts with a client of each. */
  start(serverCount) {
    const { LockTable, SpinTable } = this.product;
    const sites = Array.from({ length: serverCount }, (_, index) => ({
      locks: new Server(this, `server ${index}`, new LockTable()),
      spin: new Server(this, `server ${index} (spin)`, new SpinTable()),
    }));
    this.#site = sites[0];
    this.servers = sites.flatMap(({ locks, spin }) => [locks, spin]);
    this.hosts = ['ann', 'bob', 'cy'].slice(0, this.random.between(2, 3)).map((name) => new Host(this, name));
    for (const host of this.hosts) host.clients = sites.map((site) => this.#connect(host, site));
  }

  /** A client on a further host, which is never closed or paused. Stop the faults first. */
  connectOperator() {
    return this.#connect(new Host(this, 'operator'), this.#site);
  }

  /** Perhaps makes something happen to a host soon. */
  meddle() {
    const { random, faults } = this;
    const fault = faults.draw(['pause', 'pause', 'disconnect', 'disconnect', 'close', 'crash'], 0.5);
    if (!fault) return;
    const [host, duration, site] = [random.pick(this.hosts), faults.duration(), random.pick(this.servers)];
    const strike = () => {
      if (host.closed) return;
      if (fault === 'pause') host.pause(duration);
      if (fault === 'disconnect') site.links.get(host.name).disconnect(duration);
      if (fault === 'crash') for (const { links } of this.servers) links.get(host.name).close();
      if (fault === 'close' || fault === 'crash') host.close(fault === 'crash' ? 0 : duration);
    };
    this.clock.setTimer(strike, random.pick([0, 1, 2, 3, 10, 50]) * faults.latency());
  }

  /** A server has run a call. */
  ran(server, call, answers) {
    this.#withdrawals.check(server, call, answers);
    if (!this.#trace) return;
    for (const [index, { id, spec, doubted, command }] of call.operations.entries()) {
      this.log(server.name, `runs ${id}${doubted ? ' (doubted)' : ''} on ${spec.name}`, command, answers[index]);
    }
  }

  count(what) {
    this.#counts[what] = (this.#counts[what] ?? 0) + 1;
  }

  log(who, ...what) {
    if (!this.#trace) return;
    const words = what.map((part) => (typeof part === 'string' || part instanceof Error ? part : JSON.stringify(part)));
    this.#trace.push(`${this.clock.now().toFixed(2).padStart(10)}  ${who} ${words.join(' ')}`);
  }

  fail(check, problem) {
    this.log('VIOLATION', check, problem);
    this.violations.push({ check, problem, at: this.clock.now() });
  }

  #connect(host, { locks, spin }) {
    const { Client, Environment } = this.product;
    const connect = () => ({ locks: new Link(this, host, locks), spin: new Link(this, host, spin) });
    const client = new Client(new Environment(host.clock, connect), this.options);
    return client.on('error', (error) => {
      const isOutage = error.name === 'ConnectionError' && !host.calmSince(this.clock.now());
      if (!isOutage) this.fail('errors', `${host.name} reported ${error}`);
    });
  }
}
