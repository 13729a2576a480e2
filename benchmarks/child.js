// Child processes that answer one message at a time. Each ends by itself when this process does.
import { fork } from 'node:child_process';
import { once } from 'node:events';

const SILENCE_LIMIT = 60_000;

export function forkNode(file, args = [], execArgv = []) {
  const child = fork(new URL(file, import.meta.url), args.map(String), {
    serialization: 'advanced',
    execArgv,
    // Our stdout is for results.
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  return converse(child, (message) => child.send(message));
}

/** `child` must emit 'message'. A message with an `error` is a rejection. */
export function converse(child, send) {
  // Writing to a dead child fails too, but its exit says more.
  child.on('error', () => {});
  const exited = new Promise((resolve) => child.once('exit', (code, signal) => resolve(signal ?? code)));

  async function nextMessage(expectedMs = 0) {
    const received = once(child, 'message', { signal: AbortSignal.timeout(Math.ceil(expectedMs) + SILENCE_LIMIT) });
    const silent = (error) => [{ error: error.name === 'AbortError' ? 'a process hung' : error.message }];
    const died = exited.then((cause) => [{ error: `a process died (${cause})` }]);
    const [message] = await Promise.race([received.catch(silent), died]);
    if (message.error) throw new Error(message.error);
    return message;
  }

  return {
    send,
    nextMessage,
    ask(message, expectedMs) {
      send(message);
      return nextMessage(expectedMs);
    },
    stop() {
      child.kill('SIGKILL');
      return exited;
    },
  };
}
