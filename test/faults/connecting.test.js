import { expect } from 'vitest';
import { isSubscribe, testWithProxy } from '../support/faults.js';
import { sleep } from '../support/waiting.js';

const test = testWithProxy().concurrent;

// A new connection waits 250 ms for its subscription. The cut has to come just before that ends, so several times are tried.
test.for([236, 240, 243, 246, 248, 250])(
  'a call is not lost if its socket closes after %i ms of waiting for the inbox',
  async (delay, { connectByProxy, proxy, name }) => {
    proxy.onCommand((command, link) => isSubscribe(command) && link.replies.swallow());
    const commands = proxy.onNext(([command]) => command === 'TIME');
    const taken = connectByProxy({ commandTimeout: 3000 }).getLock(name).tryLock();
    const [link] = await Promise.all([commands, sleep(delay)]);
    link.cut();
    expect(await taken).toBe(true);
  },
);
