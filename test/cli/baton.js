import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { until } from '../support/waiting.js';

export const CLI = fileURLToPath(new URL('../../dist/esm/cli.js', import.meta.url));
// Optimising code that runs once costs a quarter of a short process's CPU time.
const NODE_FLAGS = ['--max-opt=1', '--single-threaded'];

/**
 * Returns a function that starts the command against `url`, and kills what is left when the test ends.
 * Its result has `child`, `stdout` and `stderr` so far, `prints(text)`, and `ended` for the final state.
 */
export function batonAt(url, { onTestFinished }) {
  const start = (program, args) => {
    // Detached, so that it has no terminal even if the test run has one.
    const child = spawn(program, args, { env: { ...process.env, REDIS_URL: url, SHELL: '/bin/sh' }, detached: true });
    const state = { child, stdout: '', stderr: '', prints: (text) => until(() => state.stdout.includes(text)) };
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        state[stream] += text;
      });
    }
    state.ended = once(child, 'close').then(([code, signal]) => ({
      code: code ?? signal,
      stdout: state.stdout,
      stderr: state.stderr,
    }));
    onTestFinished(() => child.kill('SIGKILL'));
    return state;
  };
  const baton = (...args) => start(process.execPath, [...NODE_FLAGS, CLI, ...args]);
  /** Runs it under util-linux's script(1), whose stdin is the keyboard and whose stdout is the screen. */
  baton.onTerminal = (...args) => {
    const words = [process.execPath, CLI, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
    return start('script', ['-qec', `exec ${words.join(' ')}`, '/dev/null']);
  };
  return baton;
}
