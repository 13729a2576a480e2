import { writeSync } from 'node:fs';
import { printable } from './text.js';

/** Writes a result to stdout. False if the reader has gone, as `head` does. */
export function print(text: string): Promise<boolean> {
  const { stdout } = process;
  // The callback gets the error too; without a listener it would also be thrown.
  if (stdout.listenerCount('error') === 0) stdout.on('error', () => {});
  return new Promise((resolve, reject) => {
    stdout.write(`${text}\n`, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== 'EPIPE' && error.code !== 'ECONNRESET') reject(error);
      else resolve(!error);
    });
  });
}

/** Writes a remark to stderr, bypassing `process.stderr`, which would make a pipe non-blocking for the command too. */
export function say(message: string): void {
  try {
    writeSync(2, `baton: ${printable(message)}\n`);
  } catch {
    // Nobody is listening, which is no reason to abandon a running command.
  }
}
