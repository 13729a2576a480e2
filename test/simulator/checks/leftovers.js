/** Enough for a release to arrive, and for a lease that has ended in its client to end in the server. */
const MOMENT = 500;
/** Longer than any lease, and than anything that a client keeps trying in the background. */
const WHILE = 60_000;
/** Longer than a lock keeps its last token. */
const HOURS = 7_200_000;

/** A request that has been taken back is never queued or granted by a late copy. A spin lock does not promise that. */
export class Withdrawals {
  #world;
  #withdrawn = new Set();

  constructor(world) {
    this.#world = world;
  }

  check(server, { operations }, answers) {
    if (server.table instanceof this.#world.product.SpinTable) return;
    for (const [index, { id, command }] of operations.entries()) {
      const { outcome } = answers[index];
      if (command.verb === 'release' && outcome) this.#withdrawn.add(`${server.name} ${id}`);
      if (command.verb !== 'acquire' || !this.#withdrawn.has(`${server.name} ${id}`)) continue;
      this.#world.count('check: late copy');
      if (outcome === 'granted' || outcome === 'queued') {
        this.#world.fail('leftovers', `${id} was ${outcome} after it had been released`);
      }
    }
  }
}

/** Once every task has ended, nothing stays in the servers, and nothing runs in the clients. */
export async function checkLeftovers(world, { sharesHolds }) {
  const { clock, servers, hosts } = world;
  const expectNone = (what, left) => left.length > 0 && world.fail('leftovers', `${what}: ${left.join(', ')}`);
  const ids = () => servers.flatMap((server) => server.requests().map(({ id }) => id));

  await clock.sleep(MOMENT);
  // A named owner's hold may be kept by a request from another host.
  const sound = hosts.filter((host) => (sharesHolds ? world.calm : host.calmSince(0)));
  const ofSoundHosts = ids().filter((id) => sound.some(({ name }) => id.startsWith(name)));
  expectNone('hosts that met no fault left requests', ofSoundHosts);

  await clock.sleep(WHILE);
  expectNone('requests are left', ids());
  const dueTimes = clock.timers.map(({ dueAt }) => dueAt);
  expectNone('idle clients have timers, due at', dueTimes);

  await clock.sleep(HOURS);
  const names = servers.flatMap((server) => server.table.names(server.now()));
  expectNone('names are left', names);
}
