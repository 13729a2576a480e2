import { execFile } from 'node:child_process';
import { copyFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { Cluster, Redis } from 'ioredis';
import { Cluster as Cluster5 } from 'ioredis5';
import * as nodeRedis from 'redis';
import { ConnectionError } from 'redis-baton';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { batonAt } from '../cli/baton.js';
import { freePort, HOST, startServer } from '../support/server.js';
import { expectLocksWork } from '../support/topologies/contests.js';
import { startCluster, startSentinel } from '../support/topologies/index.js';
import { behindFronts } from '../support/topologies/nat.js';
import { test } from '../support/topologies/scene.js';
import { makeCertificate, startTlsGateway } from '../support/topologies/tls.js';
import { failureOf } from '../support/waiting.js';

let certificate;
/** Bears the name localhost, and no address. */
let named;
beforeAll(async () => {
  [certificate, named] = await Promise.all([makeCertificate(), makeCertificate('DNS:localhost')]);
});
afterAll(() => Promise.all([certificate?.stop(), named?.stop()]));

async function startTlsServer({ checksClients = false, bearing = certificate } = {}) {
  const tlsPort = await freePort();
  const { certFile, keyFile } = bearing;
  const server = await startServer({
    args: [
      ...['--tls-port', tlsPort, '--tls-cert-file', certFile, '--tls-key-file', keyFile],
      ...['--tls-ca-cert-file', certFile, '--tls-auth-clients', checksClients ? 'yes' : 'no'],
    ],
  });
  return { ...server, tlsPort };
}

// Node reads extra authorities only when it starts.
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
    expect(error.message).toMatch(/certificate.*caFile/);
  });

  test('with a CA, a server name, a client certificate or no check, all in the URL', async ({ own, open }) => {
    const server = await own(startTlsServer({ checksClients: true, bearing: named }));
    const login = `certFile=${named.certFile}&keyFile=${named.keyFile}`;
    const ca = `caFile=${named.certFile}`;
    const tryWith = (query) =>
      open(`rediss://${HOST}:${server.tlsPort}?${query}`, { commandTimeout: 2000 }).getLock(query).tryLock();
    expect(await tryWith(`${login}&${ca}&servername=localhost`)).toBe(true);
    expect(await tryWith(`${login}&rejectUnauthorized=false`)).toBe(true);
    await expect(tryWith(`${login}&${ca}`)).rejects.toThrow(/does not match.*servername/);
    await expect(tryWith(`${login}&rejectUnauthorized=true`)).rejects.toThrow(/self.signed.*caFile/);
    await expect(tryWith(`${ca}&servername=localhost`)).rejects.toThrow(/certFile/);
  });

  test('for the command', async ({ own, onTestFinished }) => {
    const server = await own(startTlsServer());
    const baton = batonAt(`rediss://${HOST}:${server.tlsPort}?caFile=${certificate.certFile}`, { onTestFinished });
    expect(await baton('run', 'job', '--', 'echo', 'ran').ended).toMatchObject({ code: 0, stdout: 'ran\n' });
  });

  test('with the CA file as it is at each connection', async ({ own, open }) => {
    const server = await own(startTlsServer());
    const file = `${certificate.certFile}.renewed`;
    await copyFile(named.certFile, file);
    const lock = open(`rediss://${HOST}:${server.tlsPort}?caFile=${file}`).getLock('job');
    await expect(lock.tryLock()).rejects.toThrow(/certificate/);
    await copyFile(certificate.certFile, file);
    expect(await lock.tryLock()).toBe(true);
  });

  test("by a portal's ssl=True", async ({ own, open }) => {
    const server = await own(startTlsServer());
    const lock = open(`${HOST}:${server.tlsPort},ssl=True,abortConnect=False`).getLock('job');
    await expect(lock.tryLock()).rejects.toThrow(/self.signed certificate/);
  });

  test('by a node-redis client', async ({ own, open }) => {
    const server = await own(startTlsServer({ checksClients: true }));
    const { cert, key } = certificate;
    const byUrl = nodeRedis.createClient({
      url: `rediss://${HOST}:${server.tlsPort}`,
      socket: { ca: cert, cert, key },
    });
    const bySocket = { socket: { host: HOST, port: server.tlsPort, tls: true, ca: cert, cert, key } };
    await expectLocksWork(open(byUrl), open(bySocket), 'job');
  });

  test.for(['', ':secret@'])('is named as the fix for redis://%s to its port', async (login, { own, open }) => {
    const server = await own(startTlsServer());
    const lock = open(`redis://${login}${HOST}:${server.tlsPort}`, { commandTimeout: 1000 }).getLock('job');
    await expect(lock.tryLock()).rejects.toThrow(/without a Redis reply.*rediss:\/\//);
  });

  test('to the Sentinels and their primary', async ({ own, open }) => {
    const group = await own(startSentinel({ downAfter: 30_000 }));
    const gateway = (port) => own(startTlsGateway(port, certificate));
    const { addresses, natMap } = await behindFronts([...group.sentinels, ...group.servers], gateway);
    const tls = { ca: certificate.cert };
    const sentinels = addresses.slice(0, group.sentinels.length);
    const target = { ...group.target, sentinels, natMap, tls, sentinelTLS: tls, enableTLSForSentinelMode: true };
    await expectLocksWork(open(target), open(group.target), 'job');
    const socket = { tls: true, ...tls };
    const theirs = nodeRedis.createSentinel({
      name: group.target.name,
      sentinelRootNodes: group.target.sentinels,
      nodeAddressMap: natMap,
      nodeClientOptions: { socket },
      sentinelClientOptions: { socket },
    });
    await expectLocksWork(open(theirs), open(group.target), 'other job');
  });
});

describe.concurrent('TLS to every node of a Cluster', () => {
  let servers;
  beforeAll(async () => {
    const cluster = await startCluster({ replicas: 0, nodeTimeout: 30_000 });
    servers = cluster.servers;
    return cluster.stop;
  });
  const behindGateways = (own, bearing) => behindFronts(servers, (port) => own(startTlsGateway(port, bearing)));

  test.for([
    [6, Cluster],
    [5, Cluster5],
  ])("by ioredis %i's Cluster, from an address or a rediss: URL", async ([version, Class], { own, open }) => {
    const { addresses, natMap } = await behindGateways(own, certificate);
    const options = { natMap, redisOptions: { tls: { ca: certificate.cert } }, lazyConnect: true };
    const from = (node) => open(own(new Class([node], options)));
    await expectLocksWork(from(addresses[0]), from(`rediss://${HOST}:${addresses[0].port}`), `job ${version}`);
  });

  test('that announces addresses, while its certificate names the endpoint', async ({ own, open }) => {
    const { addresses, natMap } = await behindGateways(own, named);
    const { port } = addresses[0];
    const socket = { ca: named.cert };
    const theirs = nodeRedis.createCluster({
      rootNodes: [{ url: `rediss://localhost:${port}` }],
      defaults: { socket: { tls: true, ...socket } },
      nodeAddressMap: natMap,
    });
    await expectLocksWork(open({ host: 'localhost', port, natMap, tls: socket }), open(theirs), 'endpoint');
  });

  test("whose certificates bear the nodes' own addresses, and no others", async ({ own, open }) => {
    const { port } = await own(startTlsGateway(servers[0].port, named));
    const stranger = await own(makeCertificate('DNS:stranger.invalid'));
    const through = async (bearing) => {
      const { natMap } = await behindGateways(own, bearing);
      const tls = { ca: [named.cert, bearing.cert] };
      return open({ host: 'localhost', port, natMap, tls }).getLock('own address').tryLock();
    };
    expect(await through(certificate)).toBe(true);
    await expect(through(stranger)).rejects.toThrow(/does not match/);
  });
});
