// Metrics from a client's events. Needs prom-client.
import { Counter, Histogram, type Registry, register } from 'prom-client';
import type { Client } from 'redis-baton';

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300];

/**
 * Call it once for each registry. A name such as `order:42` would make a time series of each order, so the
 * `group` label is the first of `groups` that the name starts with, or else `other`.
 */
export function measureLocks(client: Client, groups: readonly string[] = [], registry: Registry = register): void {
  const groupOf = (name: string) => groups.find((group) => name.startsWith(group)) ?? 'other';
  const registers = [registry];
  const histogram = (name: string, help: string) =>
    new Histogram({ name, help, labelNames: ['group', 'mode'], buckets: SECONDS, registers });
  const counter = (name: string, help: string, labelNames: string[]) =>
    new Counter({ name, help, labelNames, registers });

  const waits = histogram('baton_wait_seconds', 'Time until a lock was granted');
  const holds = histogram('baton_hold_seconds', 'Time from the grant to the release');
  const losses = counter('baton_lost_total', 'Holds that ended before they were released', ['group']);
  const stalls = counter('baton_stalled_total', 'Waits behind a long hold of the same client', ['group']);
  const errors = counter('baton_errors_total', 'Failures in the background', []);

  // An alert on increase() misses the first event of a series that did not exist before.
  for (const group of [...groups, 'other']) {
    losses.inc({ group }, 0);
    stalls.inc({ group }, 0);
  }

  client.on('acquired', ({ name, mode, waited }) => waits.observe({ group: groupOf(name), mode }, waited / 1000));
  client.on('released', ({ name, mode, held }) => holds.observe({ group: groupOf(name), mode }, held / 1000));
  client.on('lost', ({ name }) => losses.inc({ group: groupOf(name) }));
  client.on('stalled', ({ name }) => stalls.inc({ group: groupOf(name) }));
  client.on('error', () => errors.inc());
}
