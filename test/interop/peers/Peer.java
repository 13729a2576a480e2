import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.redisson.Redisson;
import org.redisson.RedissonLockEntry;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.ReadMode;

/** The Java side of the protocol in ../peer.js. */
public final class Peer {
  private static final Map<String, ExecutorService> owners = new ConcurrentHashMap<>();
  private static final Map<String, Thread> threads = new ConcurrentHashMap<>();
  private static final ExecutorService anyThread = Executors.newCachedThreadPool();
  static volatile RedissonClient client;

  public static void main(String[] unused) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split("\t");
      String id = words[0], verb = words[1];
      String[] args = Arrays.copyOfRange(words, 2, words.length);
      boolean asOwner = verb.equals("lock") || verb.equals("unlock") || verb.equals("isHeld");
      (asOwner ? threadOf(args[2]) : anyThread).execute(() -> {
        try {
          System.out.println(id + "\tok\t" + answer(verb, args));
        } catch (Throwable error) {
          System.out.println(id + "\terror\t" + error.toString().replaceAll("\\s+", " "));
        }
      });
    }
    Runtime.getRuntime().halt(0);
  }

  private static ExecutorService threadOf(String owner) {
    return owners.computeIfAbsent(owner, key -> Executors.newSingleThreadExecutor(task -> {
      threads.put(owner, new Thread(task));
      return threads.get(owner);
    }));
  }

  private static Object answer(String verb, String[] args) throws Exception {
    if (verb.equals("connect")) return connect(args[0], Boolean.parseBoolean(args[1]), Long.parseLong(args[2]));
    if (verb.equals("disconnect")) return disconnect();
    if (verb.equals("contend")) return new Contest(args).run();
    RLock lock = open(args[0], args[1]);
    return switch (verb) {
      case "lock" -> take(lock, Long.parseLong(args[3]), Long.parseLong(args[4]));
      case "unlock" -> {
        lock.unlock();
        yield System.currentTimeMillis();
      }
      case "isHeld" -> lock.isHeldByCurrentThread();
      case "isWaiting" -> lock instanceof RFencedLock ? hasListener(args[1]) : isParked(threads.get(args[2]));
      case "isLocked" -> lock.isLocked();
      case "forceUnlock" -> lock.forceUnlock();
      default -> throw new IllegalArgumentException(verb);
    };
  }

  private static boolean connect(String url, boolean isCluster, long watchdogTimeout) {
    var config = new Config();
    config.setLockWatchdogTimeout(watchdogTimeout);
    config.setNettyThreads(2);
    // By default the contest's counter would be read from a replica, which may lag behind the last holder.
    if (isCluster) config.useClusterServers().setReadMode(ReadMode.MASTER).addNodeAddress(url);
    else config.useSingleServer().setAddress(url);
    client = Redisson.create(config);
    return true;
  }

  private static boolean disconnect() {
    owners.values().forEach(ExecutorService::shutdownNow);
    owners.clear();
    client.shutdown(0, 500, MILLISECONDS);
    return true;
  }

  static RLock open(String type, String name) {
    return switch (type) {
      case "plain" -> client.getLock(name);
      case "fenced" -> client.getFencedLock(name);
      case "fair" -> client.getFairLock(name);
      case "read" -> client.getReadWriteLock(name).readLock();
      case "write" -> client.getReadWriteLock(name).writeLock();
      case "multi" ->
          client.getMultiLock(open("plain", name + ":a"), open("fair", name + ":b"), open("write", name + ":c"));
      case "unsorted" -> client.getMultiLock(open("plain", name + ":b"), open("plain", name + ":a"));
      default -> throw new IllegalArgumentException(type);
    };
  }

  private static String take(RLock lock, long wait, long lease) throws InterruptedException {
    Long token = null;
    if (lock instanceof RFencedLock fenced) {
      token = fenced.tryLockAndGetToken(wait, lease, MILLISECONDS);
      if (token == null) return null;
    } else if (!(wait == 0 && lease < 0 ? lock.tryLock() : lock.tryLock(wait, lease, MILLISECONDS))) {
      return null;
    }
    return "{\"at\":" + System.currentTimeMillis() + ",\"token\":" + token + "}";
  }

  /** Redisson parks a thread on a semaphore once it has subscribed and been refused again. */
  private static boolean isParked(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getClassName().equals("java.util.concurrent.Semaphore"));
  }

  /** A fenced lock waits through a listener instead, which no public call reveals. */
  private static boolean hasListener(String name) throws ReflectiveOperationException {
    var pubSub = ((Redisson) client).getCommandExecutor().getConnectionManager().getSubscribeService().getLockPubSub();
    var entries = (Map<?, ?>) read(pubSub.getClass().getSuperclass(), "entries", pubSub);
    Object entry = entries.get(client.getId() + ":" + name);
    return entry != null && !((Collection<?>) read(RedissonLockEntry.class, "listeners", entry)).isEmpty();
  }

  private static Object read(Class<?> type, String name, Object object) throws ReflectiveOperationException {
    var field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(object);
  }
}
