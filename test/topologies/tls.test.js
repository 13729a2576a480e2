import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Cluster, Redis } from 'ioredis';
import { Cluster as Cluster5 } from 'ioredis5';
import { ConnectionError } from 'redis-baton';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { freePort, HOST, startServer } from '../support/server.js';
import { expectLocksWork } from '../support/topologies/contests.js';
import { startCluster, startSentinel } from '../support/topologies/index.js';
import { behindFronts } from '../support/topologies/nat.js';
import { test } from '../support/topologies/scene.js';
import { makeCertificate, startTlsGateway } from '../support/topologies/tls.js';
import { failureOf } from '../support/waiting.js';

let certificate;
beforeAll(async () => {
  certificate = await makeCertificate();
});
afterAll(() => certificate?.stop());

async function startTlsServer({ checksClients = false } = {}) {
  const tlsPort = await freePort();
  const { certFile, keyFile } = certificate;
  const server = await startServer({
    args: [
      ...['--tls-port', tlsPort, '--tls-cert-file', certFile, '--tls-key-file', keyFile],
      ...['--tls-ca-cert-file', certFile, '--tls-auth-clients', checksClients ? 'yes' : 'no'],
    ],
  });
  return { ...server, tlsPort };
}

// A URL cannot name an authority, and Node reads extra ones only when it starts.
async function tryLockInTrustingProcess(url, name) {
  const program = `
    import { createClient } from 'redis-baton';
    const client = createClient(process.argv[1]);
    console.log(await client.getLock(process.argv[2]).tryLock());
    await client.close({ grace: 0 });`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program, url, name], {
    env: { ...process.env, NODE_EXTRA_CA_CERTS: certificate.certFile },
    timeout: 20_000,
  });
  return JSON.parse(stdout);
}

describe.concurrent('TLS', () => {
  test('by options and by an instance, with a client certificate', async ({ own, open }) => {
    const server = await own(startTlsServer({ checksClients: true }));
    const { cert, key } = certificate;
    const options = { host: HOST, port: server.tlsPort, tls: { ca: cert, cert, key } };
    await expectLocksWork(open(options), open(own(new Redis({ ...options, lazyConnect: true }))), 'job');
  });

  test('by a rediss: URL', async ({ own, open }) => {
    const server = await own(startTlsServer());
    expect(await tryLockInTrustingProcess(`rediss://${HOST}:${server.tlsPort}`, 'job')).toBe(true);
    expect(await open(server.url).getLock('job').isLocked()).toBe(true);
  });

  test('refuses a certificate that it does not trust, and says so', async ({ own, open }) => {
    const server = await own(startTlsServer());
    const client = open(`rediss://${HOST}:${server.tlsPort}`, { commandTimeout: 2000 });
    const error = await failureOf(client.getLock('job').tryLock());
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error.message).toMatch(/certificate/);
  });

  test('to every node of a Cluster', async ({ own, open }) => {
    const { servers } = await own(startCluster({ nodeTimeout: 30_000 }));
    const { addresses, natMap } = await behindFronts(servers, (port) => own(startTlsGateway(port, certificate)));
    const tls = { ca: certificate.cert };
    const other = open({ ...addresses[0], natMap, tls });
    for (const [index, Class] of [Cluster, Cluster5].entries()) {
      const instance = own(new Class([addresses[0]], { natMap, redisOptions: { tls }, lazyConnect: true }));
      await expectLocksWork(open(instance), other, `job ${index}`);
    }
  });

  test('to the Sentinels and their primary', async ({ own, open }) => {
    const group = await own(startSentinel({ downAfter: 30_000 }));
    const gateway = (port) => own(startTlsGateway(port, certificate));
    const { addresses, natMap } = await behindFronts([...group.sentinels, ...group.servers], gateway);
    const tls = { ca: certificate.cert };
    const sentinels = addresses.slice(0, group.sentinels.length);
    const target = { ...group.target, sentinels, natMap, tls, sentinelTLS: tls, enableTLSForSentinelMode: true };
    await expectLocksWork(open(target), open(group.target), 'job');
  });
});
