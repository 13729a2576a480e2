import { expect } from 'vitest';
import { isScript, LONG, testWithProxy } from '../support/faults.js';
import { abortOf } from '../support/waiting.js';

const test = testWithProxy();

test("a named owner's acquire that arrives after an unlock elsewhere takes nothing", async ({
  connectByProxy,
  proxy,
  other,
  name,
}) => {
  // The request is not yet void when it arrives.
  const client = connectByProxy({ commandTimeout: 20_000 });
  const [here, there] = [client, other].map((each) => each.getLock(name, { owner: 'job-7' }));
  await here.isLocked();
  const heldBack = proxy.onNext(isScript, (link) => link.requests.hold());
  const attempt = here.lock(LONG);
  const link = await heldBack;
  link.cutClient();
  const { signal } = await attempt;
  await there.unlock();
  await abortOf(signal);
  await here.isLocked();

  link.requests.deliver();
  await link.closed;
  expect(await there.isLocked()).toBe(false);
});
