import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { WATCHDOG_TIMEOUT } from '../peer.js';
import { CONFLICTS, DIRECTIONS, newName, SINGLE_CONFLICTS } from './cases.js';

const SLACK = 1500;
/** How long Baton keeps the place of a waiter that has fallen silent. */
const LAPSE = 5000;

export function describeFaults({ peers, starters, redis }) {
  describe('faults', () => {
    const victims = {};
    const onVictims = (task) => Promise.all(Object.values(victims).flatMap(Object.values).map(task));
    beforeAll(async () => {
      for (const [side, start] of Object.entries(starters)) victims[side] = { killed: start(), frozen: start() };
      await onVictims((victim) => victim.connect(redis()));
    });
    afterAll(() => onVictims((victim) => victim.kill()));

    describe.concurrent.each(DIRECTIONS)('in %s, seen from %s', (one, other) => {
      /** The victim waits behind a survivor, and a second survivor behind the victim. */
      async function queueBehind(victim, [held, asked]) {
        const name = newName();
        const [holder, next] = [peers[other].open(held, name), peers[other].open(held, name)];
        const waiter = victim.open(asked, name);
        await holder.lock();
        const stuck = await waiter.queue();
        // A second reader would not have to wait for the first.
        const waiting = held === 'read' ? undefined : await next.queue();
        async function expectProgress() {
          const releasedAt = await holder.unlock();
          const { at } = await (waiting?.done ?? next.lock());
          expect(at - releasedAt, `${held} behind ${asked}`).toBeLessThan(LAPSE + WATCHDOG_TIMEOUT + SLACK);
          await next.unlock();
          const start = Date.now();
          const plan = { types: [held], name, tasks: 1, works: false, start, end: start + 1000 };
          expect((await peers[other].contend(plan)).grants, `${held} after ${asked}`).toBeGreaterThan(10);
        }
        return { holder, waiter, stuck, expectProgress };
      }

      test("a killed process's locks pass on when their leases end, and its waiters block nobody", async () => {
        const victim = victims[one].killed;
        const heirs = await Promise.all(
          CONFLICTS.map(async ([held, asked]) => {
            const name = newName();
            await victim.open(held, name).lock();
            const heir = peers[other].open(asked, name);
            return { held, heir, waiting: await heir.queue() };
          }),
        );
        const queues = await Promise.all(SINGLE_CONFLICTS.map((types) => queueBehind(victim, types)));
        expect(heirs.filter(({ waiting }) => waiting.settled)).toEqual([]);
        await victim.kill();
        const killedAt = Date.now();
        const inherit = async ({ held, heir, waiting }) => {
          expect((await waiting.done).at - killedAt, held).toBeLessThan(WATCHDOG_TIMEOUT + SLACK);
          await heir.unlock();
        };
        await Promise.all([...heirs.map(inherit), ...queues.map((queue) => queue.expectProgress())]);
      });

      test('a frozen waiter blocks nobody, and is served once it thaws', async () => {
        const victim = victims[one].frozen;
        const queues = await Promise.all(SINGLE_CONFLICTS.map((types) => queueBehind(victim, types)));
        victim.freeze();
        await Promise.all(queues.map((queue) => queue.expectProgress()));
        victim.thaw();
        for (const { holder, waiter, stuck } of queues) {
          await stuck.done;
          expect(await holder.canTake()).toBe(false);
          await waiter.unlock();
        }
      });
    });
  });
}
