// Each test runs a program that measures its own heap. They keep a core busy, so they run one at a time.
import { describe, expect } from 'vitest';
import { LONG, noKeyLeft, ownServer, testWithProxy } from './support/faults.js';
import { run } from './support/processes.js';

const test = testWithProxy().extend({ run, redis: ownServer });

const growthOf = async (program) => Number(await program.nextLine());

describe('memory stays flat', { timeout: 60_000 }, () => {
  test('over 50,000 names, which leave no key either', async ({ run, redis }) => {
    const names = 50_000;
    // Keeping as little as a pointer per name would cost more than this.
    expect((await growthOf(run('many-names', names))) / names).toBeLessThan(4);
    await noKeyLeft(redis, '');
  });

  for (const outage of ['refuse', 'swallow']) {
    test(`over calls that gave up in an outage: ${outage}`, async ({ run, proxy }) => {
      const program = run('outage', proxy.url);
      expect(await program.nextLine()).toBe('ready');
      proxy[outage]();
      const bytesPerCall = await growthOf(program);
      expect(bytesPerCall).toBeLessThan(50);
    });
  }

  for (const style of ['lock and unlock', 'withLock', 'new names', 're-entry', 'refused', 'hand over hand']) {
    test(`in an endless loop: ${style}`, async ({ run, name }) => {
      // Keeping even one hold or frame per round would cost more than this.
      expect(await growthOf(run('loop', name, style))).toBeLessThan(50);
    });
  }

  for (const [title, lease, flows] of [
    ['one flow, renewed', 0, 1],
    ['many flows, renewed', 0, 20],
    ['many flows, fixed', LONG, 20],
  ]) {
    test(`here and in Redis, over 5,000 takes by a named owner: ${title}`, async ({ run, redis, name }) => {
      // A hold that stayed would add hundreds of bytes each round.
      expect(await growthOf(run('take-again', name, lease, flows))).toBeLessThan(40);
      const [key] = await redis.keysOf(name);
      // First takes that overlap have a record each.
      expect(await redis.server.admin.hlen(key)).toBeLessThan(flows + 10);
    });
  }
});
