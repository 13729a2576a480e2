// A proxy shaped after Envoy's Redis filter, as its documentation describes that: it sends a script to the shard of its
// first key without looking at the others, and knows no command that is about a server or about pub/sub.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { commandReader } from './resp.js';
import { HOST } from './server.js';

export async function startShardingProxy(servers) {
  const shardOf = (key) => servers[[...Buffer.from(key)].reduce((sum, byte) => sum + byte, 0) % servers.length];
  const answer = async ([name, ...words]) => {
    if (name !== 'EVAL' && name !== 'EVALSHA') return `-ERR unsupported command '${name}'\r\n`;
    return await shardOf(words[2])
      .admin.call(name, ...words)
      .then(
        (reply) => `$${Buffer.byteLength(reply)}\r\n${reply}\r\n`,
        (error) => `-${error.message}\r\n`,
      );
  };
  const sockets = new Set();
  const listener = createServer({ noDelay: true }, (socket) => {
    let written = Promise.resolve();
    const read = commandReader((command) => {
      const reply = answer(command);
      written = written.then(async () => socket.write(await reply));
    });
    sockets.add(socket.on('data', read).on('error', () => {}));
  });
  await once(listener.listen(0, HOST), 'listening');
  return {
    url: `redis://${HOST}:${listener.address().port}`,
    shardOf,
    stop() {
      for (const socket of sockets) socket.destroy();
      return once(listener.close(), 'close');
    },
  };
}
