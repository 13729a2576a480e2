// Faults that touch one client. `aftermath` is how long it may take to have all of its connections back, and
// `pause` how long after the fault its holds and its places in the queues may still keep a lock idle.
import { sleep } from '../support/waiting.js';
import { COMMAND_TIMEOUT, LEASE, LONGEST_LEASE, WAITER_LAPSE } from './settings.js';

/** Mostly a hiccup, and sometimes longer than a lease. */
const duration = (random) => (random.chance(0.3) ? random.between(LEASE, 1.5 * LEASE) : random.between(20, 250));

export const CLIENT_FAULTS = [
  { title: 'kill client', isFatal: true, pause: WAITER_LAPSE, strike: ({ seat }) => seat.kill() },
  {
    title: 'freeze client',
    async strike({ seat, random }) {
      seat.signal('SIGSTOP');
      await sleep(duration(random));
      seat.signal('SIGCONT');
    },
  },
  {
    title: 'cut link',
    strike({ seat }) {
      for (const proxy of seat.proxies) proxy.cut();
    },
  },
  // A connection that has lost bytes stays dead until the client notices.
  {
    ...onLinks('swallow link', (proxy) => proxy.swallow()),
    aftermath: 6 * COMMAND_TIMEOUT,
    pause: 6 * COMMAND_TIMEOUT,
  },
  onLinks('pause link', (proxy) => proxy.pause()),
  onLinks('delay link', (proxy, random) => proxy.delay(random.between(5, 150))),
].map((fault) => ({ aftermath: 2 * COMMAND_TIMEOUT, pause: LONGEST_LEASE, ...fault }));

function onLinks(title, spoil) {
  return {
    title,
    async strike({ seat, random }) {
      for (const proxy of seat.proxies) spoil(proxy, random);
      await sleep(duration(random));
      for (const proxy of seat.proxies) proxy.heal();
    },
  };
}
