import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

// Optimised code and discarded bytecode would move the heap by more than a small leak does in a short run.
const NODE_FLAGS = ['--expose-gc', '--max-opt=1', '--no-flush-bytecode', '--single-threaded'];

/**
 * A fixture: `run(program, ...args)` starts a file of programs/ against the test's Redis.
 * Whatever still runs when the test ends is killed.
 */
export async function run({ redis }, use) {
  const started = [];
  await use((program, ...args) => {
    const file = fileURLToPath(new URL(`programs/${program}.js`, import.meta.url));
    const child = spawn(process.execPath, [...NODE_FLAGS, file, redis.server.url, ...args], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const exitCode = once(child, 'exit').then(([code]) => code);
    const running = {
      exitCode,
      nextLine: async () => (await lines.next()).value,
      freeze: () => child.kill('SIGSTOP'),
      thaw: () => child.kill('SIGCONT'),
      kill: async () => {
        child.kill('SIGKILL');
        await exitCode;
      },
    };
    started.push(running);
    return running;
  });
  await Promise.all(started.map((running) => running.kill()));
}
