/**
 * The lock types, as a generated program sees them.
 * - `open`: the source of a new object. A read-write lock has `openRead` too;
 * - `options`: those of the client;
 * - `nested`: what a request gets that its holder awaits: `'enters'`, `'deadlock'`, or `'waits'` for ever;
 * - `permits`: how many may be inside, for a semaphore;
 * - `named`: each object is an owner of its own.
 */
const type = (title, open, traits) => ({ title, open, nested: 'enters', conditions: false, named: false, ...traits });

const members = "['a', 'b', 'c'].map((member) => client.getLock(name + member))";

export const types = [
  type('plain lock', 'client.getLock(name)', { conditions: true }),
  type('fair lock', 'client.getFairLock(name)', { conditions: true }),
  type('fenced lock', 'client.getFencedLock(name)', { conditions: true }),
  type('read-write lock', 'client.getReadWriteLock(name).writeLock()', {
    openRead: 'client.getReadWriteLock(name).readLock()',
    conditions: true,
  }),
  type('multi-lock', `client.getMultiLock(${members})`),
  type('RedLock', `client.getRedLock(${members})`),
  type('spin lock', 'client.getSpinLock(name)'),
  type('lock in Redisson mode', 'client.getLock(name)', { options: { redisson: true }, conditions: true }),
  type('non-reentrant lock', 'client.getLock(name, { reentrant: false })', { nested: 'deadlock', conditions: true }),
  type('lock of a non-reentrant client', 'client.getLock(name)', { options: { reentrant: false }, nested: 'deadlock' }),
  type('named-owner lock', 'client.getLock(name, { owner: crypto.randomUUID() })', { nested: 'waits', named: true }),
  type('semaphore of 1', 'client.getSemaphore(name, 1)', { nested: 'deadlock', permits: 1 }),
  type('semaphore of 2', 'client.getSemaphore(name, 2)', { nested: 'waits', permits: 2 }),
];
