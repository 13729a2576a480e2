import type { ChildProcess } from 'node:child_process';
import { liveProcesses, type ProcessEntry } from './processes.js';

/** A command and the processes that it has started. */
export class Family {
  #known = new Set<number>();

  constructor(private readonly child: ChildProcess) {}

  /** Who is alive now. They are remembered, because an orphan no longer shows whose child it was. */
  members(): ProcessEntry[] {
    const { pid: head, exitCode, signalCode } = this.child;
    if (head === undefined) return [];
    const running = exitCode === null && signalCode === null;
    const all = liveProcesses();
    if (all.length === 0) return running ? [{ pid: head, parent: process.pid, group: 0, foreground: true }] : [];

    const found = new Set(
      all.filter(({ pid, group }) => this.#known.has(pid) || group === head || (running && pid === head)),
    );
    // A Set also visits what is added on the way.
    for (const member of found) for (const other of all) if (other.parent === member.pid) found.add(other);
    this.#known = new Set([...found].map(({ pid }) => pid));
    return [...found];
  }
}

export function signalEach(members: readonly ProcessEntry[], signal: NodeJS.Signals): void {
  for (const { pid } of members) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended, or runs as another user. Then all that can be done is to wait for it.
    }
  }
}
