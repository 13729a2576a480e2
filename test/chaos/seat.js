import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setPriority } from 'node:os';
import { startProxy } from '../support/proxy.js';

const WORKER = new URL('worker.js', import.meta.url);
/** Long, because a busy machine is slow to clear the queues. */
const COMMAND_PATIENCE = 60_000;
/** Under heavy load the clients use all the CPU that they get, and starved servers would fail over by themselves. */
const NICENESS = 10;

/** A place for one client process at a time, with a proxy of its own in front of each server. */
export class Seat {
  /** Its client has started and has not been killed. */
  isPlaying = false;
  #setup;
  #surprises;
  #child;
  #started;
  #lives = 0;
  /** What resolves each request that its client has yet to answer. */
  #requests = new Map();
  #requestCount = 0;

  static async open({ redis, number, setup, surprises }) {
    const proxies = await Promise.all(redis.servers.map(({ port }) => startProxy(port)));
    const targets = redis.targetsVia((server) => {
      const { hostname, port } = new URL(proxies[redis.servers.indexOf(server)].url);
      return { host: hostname, port: Number(port) };
    });
    return new Seat(proxies, { ...setup, targets, seat: number }, surprises);
  }

  constructor(proxies, setup, surprises) {
    this.proxies = proxies;
    this.number = setup.seat;
    this.#setup = setup;
    this.#surprises = surprises;
  }

  /** Starts a client here unless there is one, and resolves once it is playing. */
  fill() {
    if (!this.#child) this.#started = this.#start();
    return this.#started;
  }

  async #start() {
    const life = this.#lives++;
    const child = fork(WORKER, [JSON.stringify({ ...this.#setup, life })], { execArgv: [] });
    if (this.#setup.relays > 0) setPriority(child.pid, NICENESS);
    this.#child = child;
    child.on('message', ({ surprise, done, request, answer }) => {
      if (surprise) this.#report(surprise);
      if (done) child.emit(`done:${done}`);
      if (request) this.#requests.get(request)?.(answer);
    });
    child.on('exit', (code, signal) => {
      for (const resolve of this.#requests.values()) resolve();
      if (this.#child !== child) return;
      this.#child = undefined;
      this.isPlaying = false;
      this.#report(`crashed with ${signal ?? code}`);
    });
    await this.command('start');
    this.isPlaying = this.#child === child;
  }

  /** Resolves when the client has done it, or has been reported for not doing so. */
  async command(name) {
    const child = this.#child;
    if (!child) return;
    child.send(name);
    await once(child, `done:${name}`, { signal: AbortSignal.timeout(COMMAND_PATIENCE) }).catch(() =>
      this.#report(`did not finish ${name} in ${COMMAND_PATIENCE} ms`),
    );
  }

  /** Has the client call a method of a latch. Resolves to undefined if it is not known what came of that. */
  async useLatch(method, round) {
    if (!this.isPlaying) return;
    const request = ++this.#requestCount;
    const answer = await new Promise((resolve) => {
      this.#requests.set(request, resolve);
      this.#child.send({ request, method, round }, (error) => error && resolve());
      setTimeout(resolve, COMMAND_PATIENCE).unref();
    });
    this.#requests.delete(request);
    return answer;
  }

  signal(name) {
    this.#child?.kill(name);
  }

  async kill() {
    const child = this.#child;
    this.#child = undefined;
    this.isPlaying = false;
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  async close() {
    await this.kill();
    await Promise.all(this.proxies.map((proxy) => proxy.stop()));
  }

  #report(text) {
    this.#surprises.push(`client ${this.number}: ${text}`);
  }
}
