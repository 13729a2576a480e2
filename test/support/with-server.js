// Usage: node with-server.js script.js [args]. Gives the script a throwaway server unless REDIS_URL is set.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { startServer } from './server.js';

async function runScript(scriptAndArgs, url) {
  const script = spawn(process.execPath, scriptAndArgs, { stdio: 'inherit', env: { ...process.env, REDIS_URL: url } });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => script.kill(signal));
  const [code, signal] = await once(script, 'exit');
  return code ?? 128 + constants.signals[signal];
}

let server;
try {
  const scriptAndArgs = process.argv.slice(2);
  if (scriptAndArgs.length === 0) throw new Error('Usage: node with-server.js script.js [args]');
  if (!process.env.REDIS_URL) server = await startServer();
  process.exitCode = await runScript(scriptAndArgs, server?.url ?? process.env.REDIS_URL);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await server?.stop();
}
