import { basename } from 'node:path';
import type { Hold } from '../index.js';
import { acquire } from './acquire.js';
import type { Invocation } from './arguments.js';
import { withClient } from './connect.js';
import { type Ending, EXIT, problemOf } from './exit.js';
import { Job, RELAYED_SIGNALS } from './job.js';
import { say } from './output.js';
import { readRunOptions } from './run-options.js';

export async function run({ name, options, argv }: Invocation): Promise<Ending> {
  const plan = readRunOptions(options);
  // Only the program's name: its arguments may hold secrets.
  const label = options.label ?? `baton run ${basename(argv[0] ?? '').split(/\s/)[0]}`;
  const interruption = new AbortController();
  let job: Job | undefined;
  // One listener from start to finish, so that no signal can kill this process between waiting and running.
  for (const signal of RELAYED_SIGNALS)
    process.on(signal, () => (job ? job.relay(signal) : interruption.abort(signal)));

  const runHolding = async (hold: Hold): Promise<Ending> => {
    interruption.signal.throwIfAborted();
    let ending: Ending = EXIT.lost;
    let lost = false;
    const onLoss = (): void => {
      lost = true;
      say(`Lost "${name}": ${problemOf(hold.signal.reason).replace(/ Someone else .*/, '')} Stopping the command.`);
      job?.stop();
    };
    if (hold.isValid()) {
      hold.signal.addEventListener('abort', onLoss);
      job = new Job(argv, plan.killAfter);
      ending = await job.ended;
      // Reads the clock, in case this process was stopped for longer than the lease.
      hold.isValid();
      hold.signal.removeEventListener('abort', onLoss);
    } else {
      onLoss();
    }
    return lost ? EXIT.lost : ending;
  };

  try {
    return await withClient(
      options,
      async (client) => {
        const hold = await acquire(client, name, plan, interruption.signal);
        try {
          return await runHolding(hold);
        } finally {
          await release(hold);
        }
      },
      { label, watchdogTimeout: plan.lease },
    );
  } catch (error) {
    if (interruption.signal.aborted) return interruption.signal.reason;
    throw error;
  }
}

/** The command has done its work by now, so a failure here must not replace its exit code. */
async function release(hold: Hold): Promise<void> {
  const held = hold.isValid();
  await hold.release().catch((error: unknown) => {
    if (held) say(`Could not release "${hold.name}", which ends with its lease at the latest: ${problemOf(error)}`);
  });
}
