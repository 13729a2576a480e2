import { forkNode } from './child.js';
import { startJavaWorker } from './java.js';

// As multiples of the warm-up of a new Node process. The JVM compiles in more tiers, and later.
const WARM_UP = {
  node: { newProcess: 1, newCode: 1 / 3, newLoad: 1 / 12 },
  java: { newProcess: 4, newCode: 1 / 2, newLoad: 1 / 8 },
};

/** One contender's processes. They live through the whole run, so that they stay warm, and idle between slices. */
export class Pool {
  #contender;
  #workers = [];
  #warmProcesses = 0;
  #warmCode = new Set();

  constructor(contender) {
    this.#contender = contender;
  }

  get isCold() {
    return this.#warmProcesses === 0;
  }

  /** Resolves to `count` workers that are connected to `targets`. */
  async connect(count, targets) {
    const { role, name } = this.#contender;
    while (this.#workers.length < count) {
      this.#workers.push(role === 'java' ? startJavaWorker() : forkNode('worker.js', [name]));
    }
    const workers = this.#workers.slice(0, count);
    const strangers = workers.filter((worker) => worker.targets !== targets);
    for (const worker of strangers) worker.targets = targets;
    await Promise.all(strangers.map((worker) => worker.ask({ verb: 'open', targets })));
    return workers;
  }

  /** The share of a full warm-up that is due before `count` processes are measured on `code`. Counts it as done. */
  takeWarmUp(count, code) {
    const shares = WARM_UP[this.#contender.role === 'java' ? 'java' : 'node'];
    const known = this.#warmCode.has(code) ? shares.newLoad : shares.newCode;
    const share = count > this.#warmProcesses ? shares.newProcess : known;
    this.#warmProcesses = Math.max(count, this.#warmProcesses);
    this.#warmCode.add(code);
    return share;
  }

  async disconnect() {
    const connected = this.#workers.filter((worker) => worker.targets);
    for (const worker of connected) worker.targets = undefined;
    await Promise.all(connected.map((worker) => worker.ask({ verb: 'close' }))).catch(() => this.stop());
  }

  /** The next `connect` starts cold processes. */
  async stop() {
    this.#warmProcesses = 0;
    this.#warmCode.clear();
    await Promise.all(this.#workers.splice(0).map((worker) => worker.stop()));
  }
}
