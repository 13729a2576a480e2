import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.redisson.RedissonRedLock;
import org.redisson.api.LockOptions;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

/** What a task acquires and releases. Only a read-write lock has a guard {@code forReading}. */
record Guard(Acquire acquire, Runnable release, Guard forReading) {
  private static final long FAST_POLL_MS = 2;

  interface Acquire {
    /** Returns the fencing token, or 0. */
    long run() throws InterruptedException;
  }

  /** Only a multi-lock has several {@code names}. */
  @SuppressWarnings("deprecation") // Redisson has given up on RedLock, but still ships it.
  static Guard of(Map<String, Object> job, List<RedissonClient> clients, List<String> names, int task) {
    var client = clients.get(0);
    var name = names.get(0);
    var variant = (String) job.get("variant");
    return switch ((String) job.get("type")) {
      case "lock" -> of(client.getLock(name));
      case "fair" -> of(client.getFairLock(name));
      case "spin" -> of(variant.equals("fast-poll")
          ? client.getSpinLock(name, new LockOptions.ConstantBackOff().delay(FAST_POLL_MS))
          : client.getSpinLock(name));
      case "multi" -> of(variant.equals("grouped")
          ? client.getMultiLock(name, new ArrayList<Object>(names))
          : client.getMultiLock(names.stream().map(client::getLock).toArray(RLock[]::new)));
      case "red" -> of(new RedissonRedLock(clients.stream().map(each -> each.getLock(name)).toArray(RLock[]::new)));
      case "fenced" -> {
        var lock = client.getFencedLock(name);
        yield new Guard(lock::lockAndGetToken, lock::unlock, null);
      }
      case "read-write" -> {
        var lock = client.getReadWriteLock(name);
        var write = of(lock.writeLock());
        yield new Guard(write.acquire, write.release, of(lock.readLock()));
      }
      case "semaphore" -> semaphore(client, name, (int) job.get("permits"));
      case "latch" -> turnByLatches(client, name, task);
      default -> throw new IllegalArgumentException("no such type: " + job.get("type"));
    };
  }

  private static Guard of(RLock lock) {
    return new Guard(() -> {
      lock.lock();
      return 0;
    }, lock::unlock, null);
  }

  /** The lighter of Redisson's two semaphores: its permits have no lease. */
  private static Guard semaphore(RedissonClient client, String name, int permits) {
    var semaphore = client.getSemaphore(name);
    semaphore.trySetPermits(permits);
    return new Guard(() -> {
      semaphore.acquire();
      return 0;
    }, semaphore::release, null);
  }

  /** Players 0 and 1 each wait at a latch of their own, close it behind them, and open the other's. */
  private static Guard turnByLatches(RedissonClient client, String name, int player) {
    var mine = client.getCountDownLatch(name + ":" + player);
    var theirs = client.getCountDownLatch(name + ":" + (1 - player));
    if (player == 1) mine.trySetCount(1);
    return new Guard(() -> {
      mine.await();
      if (!mine.trySetCount(1)) throw new IllegalStateException("a latch let its waiter through early");
      return 0;
    }, theirs::countDown, null);
  }
}
