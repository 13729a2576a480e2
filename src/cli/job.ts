import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Ending, EXIT, Failure } from './exit.js';
import { Family, signalEach } from './family.js';
import { postGuard } from './guard.js';
import { hasTerminal } from './processes.js';
import { quoteArgument } from './text.js';

export const RELAYED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const;
const ROLL_CALL = 1000;
const STOP_POLL = 50;

/**
 * A running command. Without a terminal it leads a process group, by which all that it starts can be found. Node can
 * only make one in a new session, where prompts and Ctrl-Z do not work, so on a terminal it stays in ours.
 */
export class Job {
  /** Settles when the command has ended and, if it was told to or was killed, all that it started too. */
  readonly ended: Promise<Ending>;
  readonly #onTerminal = hasTerminal();
  readonly #child: ChildProcess;
  readonly #family: Family;
  /** Who has had a SIGTERM. Many programs take a second one as an order to skip their clean-up. */
  readonly #warned = new Set<number>();
  #interrupted = false;
  #stopped: Promise<void> | undefined;

  constructor(
    [program = '', ...args]: readonly string[],
    private readonly killAfter: number,
  ) {
    try {
      this.#child = spawn(program, args, { stdio: 'inherit', detached: !this.#onTerminal });
    } catch (error) {
      throw startFailure(program, error);
    }
    this.#family = new Family(this.#child);
    this.ended = this.#supervise(program);
  }

  /** Passes on a signal that this process got. */
  relay(signal: NodeJS.Signals): void {
    if (signal === 'SIGUSR1' || signal === 'SIGUSR2') {
      this.#child.kill(signal);
      return;
    }
    this.#interrupted = true;
    const members = this.#family.members();
    const fromKeyboard = this.#onTerminal && (signal === 'SIGINT' || signal === 'SIGQUIT');
    // The terminal has sent it to them as well, and a second Ctrl-C often means "skip the clean-up".
    if (fromKeyboard && members.some(({ foreground }) => foreground)) return;
    if (signal === 'SIGTERM') for (const { pid } of members) this.#warned.add(pid);
    signalEach(members, signal);
  }

  /** SIGTERM to the command and all that it started, and SIGKILL after `killAfter`. */
  stop(): void {
    this.#stopped ??= this.#stop();
  }

  async #stop(): Promise<void> {
    const deadline = performance.now() + this.killAfter;
    let members = this.#family.members();
    const unwarned = members.filter(({ pid }) => !this.#warned.has(pid));
    signalEach(unwarned, 'SIGTERM');
    while (members.length > 0) {
      await sleep(STOP_POLL);
      members = this.#family.members();
      if (performance.now() >= deadline) signalEach(members, 'SIGKILL');
    }
  }

  async #supervise(program: string): Promise<Ending> {
    const child = this.#child;
    if (child.pid === undefined) throw startFailure(program, (await once(child, 'error'))[0]);
    // A signal that could not be sent does not end the command.
    child.on('error', () => {});
    const dismissGuard = postGuard(this.#onTerminal ? child.pid : -child.pid, this.killAfter);
    const rollCall = this.#onTerminal ? setInterval(() => this.#family.members(), ROLL_CALL) : undefined;
    const ending = await new Promise<Ending>((resolve) => {
      child.once('exit', (code, signal) => resolve(signal ?? code ?? EXIT.internal));
    });
    clearInterval(rollCall);
    // A shell dies of a signal at once, and leaves the program that it was waiting for at work.
    if (this.#interrupted || typeof ending === 'string') this.stop();
    await this.#stopped;
    dismissGuard();
    return ending;
  }
}

function startFailure(program: string, error: unknown): Failure {
  const { code } = error as NodeJS.ErrnoException;
  const cannot = `Cannot run ${quoteArgument(program)}`;
  if (code !== 'ENOENT') {
    return new Failure(EXIT.cannotExecute, `${cannot}: ${code === 'EACCES' ? 'permission denied' : code}.`);
  }
  const hint = /\s/.test(program) ? " No shell is involved; for one, write -- sh -c '...'." : '';
  return new Failure(EXIT.notFound, `${cannot}: not found.${hint}`);
}
