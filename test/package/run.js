import { execFile } from 'node:child_process';

// ioredis is CommonJS, so any ESM bundle that has it needs a `require` for Node's own modules.
export const REQUIRE_BANNER =
  "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";

/** Without what `npm run` and Vitest add, so that a child finds the checkout's packages no more than a user would. */
function usersEnvironment() {
  const added =
    /^(npm_(package|lifecycle|config_(local_)?prefix)|NODE_(PATH|ENV)$|VITEST|GIT_(DIR|INDEX_FILE|WORK_TREE)$)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !added.test(name)));
  const path = env.PATH.split(':').filter((directory) => !directory.endsWith('node_modules/.bin'));
  return { ...env, PATH: path.join(':') };
}

/** Resolves to the command's stdout. A failure has its `exitCode`, and all its output in the message. */
export function run(cwd, [command, ...args], { env, timeout = 300_000 } = {}) {
  const options = { cwd, env: { ...usersEnvironment(), ...env }, timeout };
  return new Promise((resolve, reject) => {
    execFile(command, args, options, (error, stdout) => {
      if (!error) return resolve(stdout);
      const hung = error.killed ? `Still running after ${timeout} ms. ` : '';
      reject(Object.assign(new Error(`${hung}${error.message}\n${stdout}`), { exitCode: error.code }));
    });
  });
}
