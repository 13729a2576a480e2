// A process that adds 1 ms to each round trip. The tests' proxy parses every command, which would be the bottleneck.
import { connect, createServer } from 'node:net';
import { HOST } from '../test/support/server.js';

const DELAY = 1;

process.on('disconnect', () => process.exit());

const listener = createServer({ noDelay: true }, (client) => {
  const server = connect({ host: HOST, port: Number(process.argv[2]), noDelay: true });
  client.on('data', (bytes) => setTimeout(() => server.write(bytes), DELAY));
  server.pipe(client);
  client.on('error', () => {}).on('close', () => server.destroy());
  server.on('error', () => {}).on('close', () => client.destroy());
});
listener.listen(0, HOST, () => process.send({ port: listener.address().port }));
