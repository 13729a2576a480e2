// Runs calls: the part of a store that is the same for queued locks and for spin locks.

import type { Message, Results } from '../../core/backend.js';
import { Budget, STEPS_PER_CALL } from './budget.js';
import { type Answer, type Call, type CallContext, type CallResult, type Operation, REFUSED } from './call.js';
import { globToRegExp } from './glob.js';

const SHARD = 'memory';

/** Locks by name. It has no clock and does nothing between calls, so equal calls give equal results. */
export abstract class Table {
  /** The ids of the clients that messages can reach. */
  readonly subscribers = new Set<string>();

  /** `now` is in whole milliseconds. */
  run(call: Call, now: number, steps = STEPS_PER_CALL): CallResult {
    const { caller, operations, voidAfter } = call;
    if (now > voidAfter) return { answers: operations.map(() => 'late'), messages: [] };
    const messages: Message[] = [];
    const context: CallContext = {
      caller,
      operations,
      voidAfter,
      now,
      budget: new Budget(steps),
      isSubscribed: (clientId) => this.subscribers.has(clientId),
      tell: (message) => messages.push(message),
    };
    const answers: Answer[] = [];
    while (answers.length < operations.length) {
      const group = groupAt(operations, answers.length);
      if (group) for (const answer of this.#allOrNone(group, context)) answers.push(answer);
      else answers.push(this.#answer(operations[answers.length] as Operation, context));
    }
    this.finish?.(context);
    return { answers, messages };
  }

  /** The names for which anything is kept. */
  abstract names(now: number): string[];

  /** Runs a command that is about one lock. */
  protected abstract perform(operation: Operation, call: CallContext): Answer;

  protected finish?(call: CallContext): void;

  #answer(operation: Operation, call: CallContext): Answer {
    const { command } = operation;
    switch (command.verb) {
      case 'shards':
        return ok<'shards'>([SHARD]);
      case 'describe':
        return ok<'describe'>({ address: SHARD, confirmations: 0 });
      case 'scan': {
        const pattern = globToRegExp(command.pattern);
        return ok<'scan'>({ names: this.names(call.now).filter((name) => pattern.test(name)), cursor: undefined });
      }
      default:
        return this.perform(operation, call);
    }
  }

  #allOrNone(group: readonly Operation[], call: CallContext): Answer[] {
    const answers: Answer[] = [];
    for (const [index, member] of group.entries()) {
      const answer = this.perform(member, call);
      if (!isGrant(answer)) {
        for (const { spec, id } of group.slice(0, index)) {
          this.perform({ spec, id, doubted: false, command: { verb: 'release', forAll: false } }, call);
        }
        // Only a refusal says that someone else has it. After anything else the others are sent again.
        return group.map((each) => (each === member || answer === REFUSED ? answer : 'late'));
      }
      answers.push(answer);
    }
    return answers;
  }
}

function ok<Verb extends keyof Results>(result: Results[Verb]): Answer {
  return { outcome: 'ok', result };
}

function isGrant(answer: Answer): boolean {
  return answer !== 'late' && 'outcome' in answer && (answer.outcome === 'granted' || answer.outcome === 'found');
}

function groupOf(operation: Operation | undefined): object | undefined {
  return operation?.command.verb === 'acquire' ? operation.command.group : undefined;
}

/** The neighbours of one group that begin at `start`, if any do. */
function groupAt(operations: readonly Operation[], start: number): Operation[] | undefined {
  const group = groupOf(operations[start]);
  if (!group) return undefined;
  let end = start + 1;
  while (groupOf(operations[end]) === group) end++;
  return operations.slice(start, end);
}
