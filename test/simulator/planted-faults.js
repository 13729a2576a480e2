// Mistakes that the simulator must catch, each with the check that it breaks. They are patched into the source as
// it is bundled (see bundle.js). When the source changes under a patch, plant the same mistake in the new code.

export const PLANTED_FAULTS = {
  // Passing within a client hands over the lease itself. A task that waits at a condition still has that lease.
  'shared-grant': {
    check: 'exclusion',
    patches: [
      {
        file: 'core/local-queue.ts',
        from: 'const lease = new Lease(grant, request.spec, request.options, request.owner);',
        to: `const lease = grant.lease ?? new Lease(grant, request.spec, request.options, request.owner);
          lease.spec = request.spec;
          lease.owner = request.owner;`,
      },
    ],
  },

  // A lease is counted from the arrival of the reply, although it began in the server before that.
  'lease-from-reply': {
    check: 'exclusion',
    patches: [
      {
        file: 'core/request.ts',
        from: 'this.accept(sentAt + lease',
        to: 'this.accept(this.channel.scheduler.now() + lease',
      },
    ],
  },

  // A fair lock passes to the client's next waiter, although another client's stands before that.
  'queue-jumping': {
    check: 'order',
    patches: [{ file: 'core/local-queue.ts', from: ' && head.ahead === grant.place', to: '' }],
  },

  // A grant whose message overtakes the reply is forgotten, and is found only by the next check-in.
  'missed-wake-up': {
    check: 'progress',
    patches: [{ file: 'core/request.ts', from: 'this.early = [message, session];', to: 'return;' }],
  },

  // An unanswered request is released like any other, so a late copy of it can take the lock.
  'no-doubt': {
    check: 'leftovers',
    patches: [{ file: 'core/exchange.ts', from: 'this.doubted = true;', to: '' }],
  },
};
