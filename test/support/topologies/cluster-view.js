import { ask } from './members.js';

/** The Cluster as `observer` sees it: one entry for each of `servers` that it knows. */
export async function viewOf(observer, servers) {
  const lines = ((await ask(observer, 'CLUSTER', 'NODES')) ?? '').split('\n').filter(Boolean);
  const nodes = lines.map((line) => {
    const [id, address, flags, primaryId, , , , , ...slots] = line.trim().split(' ');
    return {
      id,
      server: servers.find(({ port }) => address.includes(`:${port}@`)),
      isHealthy: !/fail|handshake|noaddr/.test(flags),
      hasFailed: flags.split(',').includes('fail'),
      primaryId,
      ranges: slots.filter((range) => !range.startsWith('[')).map((range) => range.split('-').map(Number)),
    };
  });
  return nodes.sort((a, b) => a.id.localeCompare(b.id));
}

export function ownerIn(view, slot) {
  return view.find(({ ranges }) => ranges.some(([from, to = from]) => from <= slot && slot <= to));
}

export const primariesIn = (view) => view.filter(({ ranges }) => ranges.length > 0);

export const replicasIn = (view, primary) => view.filter(({ primaryId }) => primaryId === primary.id);

/** Equal for two views that agree on every role and slot. */
export const layoutOf = (view) => JSON.stringify(view.map(({ id, primaryId, ranges }) => [id, primaryId, ranges]));
