// The code that needs locks. Each operation takes several Redis commands, and is wrong if another cuts in.

export function createService({ baton, redis, keys }) {
  // One lock object serves every task of the process.
  const counterLock = baton.getLock('counter');
  const deskLock = baton.getFairLock('desk');
  const priceLock = baton.getReadWriteLock('price');

  async function nextSerialUnlocked() {
    const next = Number(await redis.get(keys.counter)) + 1;
    await redis.set(keys.counter, next);
    return `PT${String(next).padStart(8, '0')}`;
  }

  async function nextSerial() {
    // Wait for up to 10 s. With no lease given, the lock is renewed until it is released.
    if (!(await counterLock.tryLock(10_000))) throw new Error('The counter stayed locked for 10 s');
    try {
      return await nextSerialUnlocked();
    } finally {
      await counterLock.unlock();
    }
  }

  /** Resolves once the ticket has its place in the queue; `served` resolves after its turn. */
  async function joinQueue(ticket) {
    const served = deskLock.withLock(() => redis.rpush(keys.served, ticket));
    // A client's calls reach Redis in order, so this answer means that the request above has arrived.
    await Promise.race([deskLock.isLocked(), served]);
    return { served };
  }

  function raisePrice() {
    return priceLock.writeLock().withLock(async () => {
      const price = await redis.incr(keys.price);
      await redis.set(keys.advertisedPrice, price);
    });
  }

  function readPrices() {
    return priceLock.readLock().withLock(async () => {
      const readers = await redis.incr(keys.readers);
      const advertised = await redis.get(keys.advertisedPrice);
      const charged = await redis.get(keys.price);
      await redis.decr(keys.readers);
      return { advertised, charged, readers };
    });
  }

  /** Resolves to false if the payer is short. Opposite transfers cannot deadlock: both locks are taken or neither. */
  function transfer(from, to, amount) {
    return baton.getMultiLock(`account:${from}`, `account:${to}`).withLock(async () => {
      const [payer, payee] = [keys.accounts[from], keys.accounts[to]];
      const [payerBalance, payeeBalance] = (await redis.mget(payer, payee)).map(Number);
      if (payerBalance < amount) return false;
      await redis.mset(payer, payerBalance - amount, payee, payeeBalance + amount);
      return true;
    });
  }

  return { nextSerialUnlocked, nextSerial, joinQueue, raisePrice, readPrices, transfer };
}
