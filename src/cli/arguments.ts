import { parseArgs } from 'node:util';
import { usageError } from './exit.js';
import { quoteArgument } from './text.js';

const OPTIONS = {
  url: { type: 'string' },
  prefix: { type: 'string' },
  redisson: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'V' },
  wait: { type: 'string' },
  lease: { type: 'string' },
  'kill-after': { type: 'string' },
  label: { type: 'string' },
  fair: { type: 'boolean' },
  read: { type: 'boolean' },
  permits: { type: 'string' },
  json: { type: 'boolean' },
  watch: { type: 'boolean' },
  force: { type: 'boolean' },
} as const;

type OptionName = keyof typeof OPTIONS;
export type Options = { [Name in OptionName]?: (typeof OPTIONS)[Name]['type'] extends 'string' ? string : boolean };

interface Syntax {
  readonly operand?: 'NAME' | 'PATTERN';
  readonly options: readonly OptionName[];
}

const COMMON: readonly OptionName[] = ['url', 'prefix', 'redisson'];
const SYNTAX = {
  run: { operand: 'NAME', options: ['wait', 'lease', 'kill-after', 'label', 'fair', 'read', 'permits'] },
  ls: { operand: 'PATTERN', options: ['json', 'watch'] },
  inspect: { operand: 'NAME', options: ['json', 'watch'] },
  unlock: { operand: 'NAME', options: ['force'] },
  doctor: { options: ['json'] },
} satisfies Record<string, Syntax>;

export type CommandName = keyof typeof SYNTAX;

export interface Invocation {
  readonly kind: 'command';
  readonly command: CommandName;
  /** The lock's name, or the pattern. */
  readonly name: string;
  readonly options: Options;
  /** For `run`: the program and its arguments. */
  readonly argv: readonly string[];
}

export type Request = Invocation | { kind: 'help'; command: CommandName | undefined } | { kind: 'version' };

const RUN_FORM = 'baton run NAME [options] -- COMMAND...';

export function readArguments(args: string[]): Request {
  // Not strict, because Node's own refusals repeat the argument, which may hold a password.
  const { tokens, values } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  const dashes = tokens.find(({ kind }) => kind === 'option-terminator')?.index ?? args.length;
  const [first, ...words] = tokens.flatMap((token) =>
    token.kind === 'positional' && token.index < dashes ? [token.value] : [],
  );
  const argv = args.slice(dashes + 1);
  const command = commandNamed(first);
  // Checked first, so that the -h of a command without its `--` is not taken for ours, and a success.
  if (command === 'run' && words.length > 1 && !args.includes('--'))
    throw usageError(`Put -- before the command: ${RUN_FORM}`);
  if (values.help || first === 'help') return { kind: 'help', command: command ?? commandNamed(words[0]) };
  if (values.version) return { kind: 'version' };

  const given = tokens.filter((token) => token.kind === 'option');
  for (const token of given) checkOption(token, command);
  if (!command) {
    const problem = first === undefined ? 'Name a command' : `Unknown command ${quoteArgument(first)}`;
    throw usageError(`${problem}. The commands are ${Object.keys(SYNTAX).join(', ')}. See baton --help.`);
  }
  const name = readOperand(command, command === 'run' ? words : [...words, ...argv]);
  if (command === 'run' && !argv[0]) throw usageError(`There is no command to run: ${RUN_FORM}`);
  return { kind: 'command', command, name, options: values as Options, argv };
}

function commandNamed(word: string | undefined): CommandName | undefined {
  return word !== undefined && Object.hasOwn(SYNTAX, word) ? (word as CommandName) : undefined;
}

interface GivenOption {
  readonly name: string;
  readonly rawName: string;
  readonly value: string | undefined;
  readonly inlineValue: boolean | undefined;
}

function checkOption({ name, rawName, value, inlineValue }: GivenOption, command: CommandName | undefined): void {
  const allowed: readonly string[] = command ? [...COMMON, ...SYNTAX[command].options] : Object.keys(OPTIONS);
  if (!allowed.includes(name)) {
    throw usageError(`Unknown option ${quoteArgument(rawName)}. See baton ${command ? `${command} ` : ''}--help.`);
  }
  if (OPTIONS[name as OptionName].type === 'boolean') {
    if (value !== undefined) throw usageError(`--${name} takes no value.`);
  } else if (value === undefined || (!inlineValue && value.startsWith('--'))) {
    throw usageError(`--${name} needs a value.`);
  }
}

function readOperand(command: CommandName, words: string[]): string {
  const { operand }: Syntax = SYNTAX[command];
  if (words.some((word) => /^(?:redis|valkey)s?(?:\+\w+)?:\/\//i.test(word))) {
    throw usageError('Give the Redis URL with --url, or in REDIS_URL.');
  }
  if (words.length > (operand ? 1 : 0)) {
    const hint = operand === 'PATTERN' ? ' Quote it, so that the shell does not expand it.' : '';
    throw usageError(`baton ${command} takes ${operand ? `one ${operand}` : 'only options'}.${hint}`);
  }
  if (operand === 'NAME' && !words[0]) throw usageError(`baton ${command} needs the NAME of a lock.`);
  return words[0] ?? '*';
}
