// Three processes elect a leader. The first leader crashes and the second shuts down. Each runs candidate.js.
// Run it with `REDIS_URL=redis://host:port node main.js`.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';

const env = { ...process.env, KEY_PREFIX: `baton-example:${randomUUID()}:` };
const candidates = Array.from({ length: 3 }, () => fork(new URL('./candidate.js', import.meta.url), { env }));
const elections = new EventEmitter();
let latestTerm = 0;

for (const candidate of candidates) {
  candidate.on('message', ({ term }) => {
    if (term <= latestTerm) return;
    latestTerm = term;
    elections.emit('elected', candidate);
  });
}

async function nextLeader() {
  const start = performance.now();
  const [leader] = await once(elections, 'elected', { signal: AbortSignal.timeout(10_000) });
  console.log(`Process ${leader.pid} leads after ${Math.round(performance.now() - start)} ms, in term ${latestTerm}`);
  return leader;
}

try {
  const first = await nextLeader();
  const rival = once(elections, 'elected', { signal: AbortSignal.timeout(1200) });
  await assert.rejects(rival, { name: 'AbortError' }, 'A live leader was replaced');

  console.log('It keeps the lead for longer than its lease, and then crashes');
  first.kill('SIGKILL');
  const second = await nextLeader();

  console.log('It shuts down');
  second.kill('SIGTERM');
  const third = await nextLeader();

  assert.equal(new Set([first, second, third]).size, 3, 'A process led again after it was stopped');
  console.log('All checks passed.');
} finally {
  for (const candidate of candidates) candidate.kill();
}
