import { fork } from 'node:child_process';

/** Forks worker.js. `run(job, input)` resolves to the result of that job there. */
export function startWorker(env) {
  const child = fork(new URL('./worker.js', import.meta.url), { env: { ...process.env, ...env } });
  const pending = new Map();
  let nextId = 0;

  child.on('message', ({ id, result, error }) => {
    const { resolve, reject } = pending.get(id);
    pending.delete(id);
    if (error) reject(new Error(error));
    else resolve(result);
  });

  const exited = new Promise((resolve) => {
    child.once('exit', (code, signal) => {
      for (const { reject } of pending.values()) reject(new Error(`A worker exited early (${signal ?? code})`));
      resolve();
    });
  });

  return {
    run(job, input) {
      return new Promise((resolve, reject) => {
        const id = nextId++;
        pending.set(id, { resolve, reject });
        child.send({ id, job, input }, (error) => error && reject(error));
      });
    },
    stop() {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}
