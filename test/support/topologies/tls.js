import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { promisify } from 'node:util';
import { HOST } from '../server.js';

/** A self-signed certificate for `names`. `stop()` deletes its files. */
export async function makeCertificate(names = `IP:${HOST}`) {
  const dir = await mkdtemp(join(tmpdir(), 'baton-tls-'));
  const [certFile, keyFile] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  await promisify(execFile)('openssl', [
    ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '1', '-subj', '/CN=baton-test'],
    ...['-addext', `subjectAltName=${names}`, '-keyout', keyFile, '-out', certFile],
  ]);
  return {
    certFile,
    keyFile,
    cert: await readFile(certFile, 'utf8'),
    key: await readFile(keyFile, 'utf8'),
    stop: () => rm(dir, { recursive: true, force: true }),
  };
}

/** Ends TLS in front of the plain server on `port`, as a hosting service's gateway does. */
export async function startTlsGateway(port, { cert, key }) {
  const sockets = new Set();
  const listener = createServer({ cert, key, noDelay: true }, (client) => {
    const server = connect({ host: HOST, port, noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => to.destroy());
      from.pipe(to);
    }
  });
  await once(listener.listen(0, HOST), 'listening');
  return {
    port: listener.address().port,
    stop() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
