import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, ConnectionError } from '../index.js';
import type { Options } from './arguments.js';
import { withClient } from './connect.js';
import { EXIT, problemOf } from './exit.js';
import { print, say } from './output.js';
import { printable, toJson } from './text.js';

const REFRESH = 1000;
const CLEAR_SCREEN = '\x1b[H\x1b[J';

/** Prints what `read` finds, as text or JSON, once or for as long as anyone watches. */
export function view<Data>(
  options: Options,
  read: (client: Client) => Promise<Data>,
  render: (data: Data) => string,
): Promise<number> {
  return withClient(options, async (client) => {
    const look = async (): Promise<string> => (options.json ? toJson : render)(await read(client));
    if (options.watch) await watch(look, options.json ? (text) => text : frame);
    else await print(await look());
    return EXIT.ok;
  });
}

/** Only the first look may fail on an outage: whoever watches a failover wants to see what comes after it. */
async function watch(look: () => Promise<string>, present: (text: string) => string): Promise<void> {
  let text: string | undefined = await look();
  while (text === undefined || (await print(present(text)))) {
    await sleep(REFRESH);
    text = await look().catch((error: unknown) => {
      if (!(error instanceof ConnectionError && error.transient)) throw error;
      if (present === frame) return printable(problemOf(error));
      say(problemOf(error));
      return undefined;
    });
  }
}

function frame(text: string): string {
  const { isTTY, rows } = process.stdout;
  const time = new Date().toTimeString().slice(0, 8);
  if (!isTTY) return `${time}\n${text}\n`;
  const lines = text.split('\n');
  const room = rows > 4 ? rows - 4 : lines.length;
  const more = lines.length > room ? [`… and ${lines.length - room} more`] : [];
  return [`${CLEAR_SCREEN}${time}  Ctrl-C to stop`, '', ...lines.slice(0, room), ...more].join('\n');
}
