import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.redisson.api.RBucket;
import org.redisson.api.RLock;
import org.redisson.client.codec.StringCodec;

/** Threads that take one lock over and over. The twin of contest.js. */
final class Contest {
  private final String[] types;
  private final String name;
  private final int tasks;
  private final boolean works;
  private final long start, end;
  private final RBucket<String> counter;
  private final List<Long> grants = Collections.synchronizedList(new ArrayList<>());
  private final List<Long> serials = Collections.synchronizedList(new ArrayList<>());

  Contest(String[] args) {
    types = args[0].split(",");
    name = args[1];
    tasks = Integer.parseInt(args[2]);
    works = Boolean.parseBoolean(args[3]);
    start = Long.parseLong(args[4]);
    end = Long.parseLong(args[5]);
    counter = Peer.client.getBucket(name + ":counter", StringCodec.INSTANCE);
  }

  String run() throws Exception {
    var pool = Executors.newFixedThreadPool(tasks);
    try {
      Callable<Void> loop = this::loop;
      for (var result : pool.invokeAll(Collections.nCopies(tasks, loop))) result.get();
    } finally {
      pool.shutdown();
    }
    long counted = grants.stream().filter(at -> at >= start && at < end).count();
    return "{\"grants\":" + counted + ",\"serials\":" + serials + "}";
  }

  private Void loop() {
    for (int round = 0; System.currentTimeMillis() < end; round++) {
      String type = types[round % types.length];
      RLock lock = Peer.open(type, name);
      lock.lock();
      try {
        grants.add(System.currentTimeMillis());
        if (works) work(type);
      } finally {
        lock.unlock();
      }
    }
    return null;
  }

  private void work(String type) {
    long last = readCounter();
    if (type.equals("read")) {
      if (readCounter() != last) throw new IllegalStateException("The counter changed under a read lock");
    } else {
      counter.set(Long.toString(last + 1));
      serials.add(last + 1);
    }
  }

  private long readCounter() {
    String text = counter.get();
    return text == null ? 0 : Long.parseLong(text);
  }
}
