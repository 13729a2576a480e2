import { spawn } from 'node:child_process';

const SCRIPT = `
const [target, grace] = process.argv.slice(1).map(Number);
const send = (signal) => { try { process.kill(target, signal); } catch { process.exit(); } };
process.stdin.resume().on('close', () => {
  send('SIGTERM');
  const deadline = performance.now() + grace;
  setInterval(() => (performance.now() < deadline ? send(0) : process.exit(send('SIGKILL'))), 50);
});`;

/**
 * If this process is killed outright, nobody renews the lock, so the command must not go on. A guard's stdin closes
 * however this process ends, and it then stops `target`: a pid, or a process group if negative. Returns its dismissal.
 */
export function postGuard(target: number, grace: number): () => void {
  const guard = spawn(process.execPath, ['-e', SCRIPT, '--', String(target), String(grace)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { ...process.env, NODE_OPTIONS: '' },
    detached: true,
    windowsHide: true,
  });
  // The command is already running, and can do without.
  guard.on('error', () => {});
  return () => guard.kill('SIGKILL');
}
