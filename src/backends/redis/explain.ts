import { setImmediate } from 'node:timers';
import type { Redis } from 'ioredis';
import type { Seed } from './seed.js';

/** The first bytes of a TLS alert. */
const TLS_ALERT = '\x15\x03';
const FULL = 'ERR max number of clients';
const UNREACHABLE = /^E(?:CONNREFUSED|TIMEDOUT|HOSTUNREACH|NETUNREACH|NOTFOUND|AI_AGAIN)$/;
const CUT_OFF = /^E(?:CONNRESET|PIPE)$/;

/** Makes the first error of a connection that fails at once tell its cause, where the socket's own would not. */
export function explainFailures(redis: Redis, seed: Seed): void {
  let hasAnswered = false;
  const report = (problem: string): boolean => redis.emit('error', new Error(problem));

  redis.on('error', (error: NodeJS.ErrnoException) => {
    const { code = '' } = error;
    if (hasAnswered) return;
    if (seed.announcedBy && UNREACHABLE.test(code)) {
      error.message = `${error.message || code}, at the node ${seed.host}:${seed.port} that the Cluster announces`;
    } else if (seed.tls && CUT_OFF.test(code)) {
      error.message = `${code} while starting TLS`;
    }
  });

  redis.on('connect', () => {
    const { stream } = redis;
    // A TLS socket stays open after an alert, and can then fail again, while ioredis listens only once.
    stream.on('error', () => stream.destroy());
    // A server that turns a client away says why and hangs up, and a write that fails would discard what it said.
    // So the first commands leave in one write, after one look at the socket.
    stream.cork();
    setImmediate(() => setImmediate(() => stream.uncork()));
    const closed = (): void => {
      if (hasAnswered || 'encrypted' in stream || stream.bytesRead > 0) return;
      report('The server closed the connection without a Redis reply');
    };
    stream.prependOnceListener('end', closed).prependOnceListener('error', closed);
    stream.prependOnceListener('data', (data: Buffer) => {
      const start = data.toString('latin1', 0, 1 + FULL.length);
      if (start.startsWith(TLS_ALERT)) report('The server sent a TLS alert without a Redis reply');
      // It comes unasked, so ioredis may have no command to reject with it.
      else if (start === `-${FULL}`) report(`${FULL} reached`);
      else hasAnswered = true;
    });
  });
}
