import { readArguments } from './arguments.js';
import { doctor } from './doctor.js';
import { type Ending, EXIT, end, explain } from './exit.js';
import { helpFor } from './help.js';
import { inspect } from './inspect.js';
import { ls } from './ls.js';
import { print, say } from './output.js';
import { run } from './run.js';
import { unlock } from './unlock.js';

/** Filled in by the build. */
declare const PACKAGE_VERSION: string;

const COMMANDS = { run, ls, inspect, unlock, doctor };

async function main(args: string[]): Promise<Ending> {
  try {
    const request = readArguments(args);
    if (request.kind === 'command') return await COMMANDS[request.command](request);
    await print(request.kind === 'help' ? helpFor(request.command) : PACKAGE_VERSION);
    return EXIT.ok;
  } catch (error) {
    const { message, code } = explain(error);
    say(message);
    return code;
  }
}

end(await main(process.argv.slice(2)));
