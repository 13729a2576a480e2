import { ConnectionError, createClient } from 'redis-baton';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startServer } from './support/server.js';
import { failureOf } from './support/waiting.js';

async function server(...args) {
  const started = await startServer({ args });
  onTestFinished(() => started.stop());
  return started;
}

function connect(target, options) {
  const client = createClient(target, options);
  onTestFinished(() => client.close({ grace: 0 }));
  return client;
}

describe('a target that cannot be right', () => {
  test('several servers that are not a Cluster are refused', async () => {
    const servers = await Promise.all([server(), server()]);
    const error = await failureOf(
      connect(servers.map(({ url }) => url))
        .getLock('a')
        .lock(),
    );
    expect(error).toMatchObject({ transient: false, message: expect.stringMatching(/not a Cluster node/) });
    expect(await servers[0].admin.dbsize()).toBe(0);
  });

  test('?tls=true sends no password in the clear', async () => {
    const { port } = await server('--requirepass', 'secret');
    const lock = connect(`redis://:secret@127.0.0.1:${port}?tls=true`, { commandTimeout: 300 }).getLock('a');
    expect(await failureOf(lock.tryLock())).toBeInstanceOf(ConnectionError);
  });

  test('a wrong Sentinel password is named, and not quoted', async () => {
    const { port } = await server('--requirepass', 'right');
    const error = await failureOf(
      connect(`redis+sentinel://127.0.0.1:${port}/m?sentinelPassword=hunter2`).getLock('a').lock(),
    );
    expect(error.message).toMatch(/sentinelPassword/);
    expect(error.message).not.toMatch(/hunter2/);
  });

  test('an unbounded wait on a replica says why it waits', async () => {
    const primary = await server();
    const replica = await server('--replicaof', '127.0.0.1', primary.port);
    const client = connect(replica.url);
    client
      .getLock('a')
      .lock()
      .catch(() => {});
    const error = await new Promise((resolve) => client.once('error', resolve));
    expect(error.message).toMatch(/replica/);
  });

  test.for([
    'redis://user:12?x@host',
    'redis://:pa/ss@host',
    'http://host',
    'redis://host/zero',
    { hostname: 'x' },
    [],
  ])('%j is refused at once', (target) => expect(() => createClient(target)).toThrow(/URL|target/));
});
