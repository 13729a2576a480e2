import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.redisson.api.RBucket;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.LongCodec;

/** One process's share of a slice, with a thread per task. It reports what tasks.js does, for the same checks. */
final class Slice {
  private final Map<String, Object> job;
  private final boolean contended, takesTurns, hasPermits, alwaysIncrements;
  private final int writeEvery, insideMs, betweenMs;
  private final RBucket<Long> counter;
  private final List<Task> tasks = new ArrayList<>();
  private final AtomicInteger increments = new AtomicInteger();
  private final CompletableFuture<Void> over = new CompletableFuture<>();

  Slice(Map<String, Object> job, List<RedissonClient> clients) {
    this.job = job;
    contended = (boolean) job.get("contended");
    takesTurns = job.containsKey("takesTurns");
    hasPermits = job.containsKey("permits");
    alwaysIncrements = "increment".equals(job.get("inside"));
    writeEvery = number("writeEvery");
    insideMs = number("insideMs");
    betweenMs = number("betweenMs");
    counter = clients.get(0).getBucket((String) job.get("counterKey"), LongCodec.INSTANCE);
    for (int index = 0; index < number("tasks"); index++) {
      int id = number("process") * number("tasks") + index;
      tasks.add(new Task(id, namesOf(id).stream().map(names -> Guard.of(job, clients, names, id)).toList()));
    }
  }

  /** Milliseconds on a clock that every JVM on the machine shares. */
  static double now() {
    return System.nanoTime() / 1e6;
  }

  String run(Map<String, Object> schedule, ExecutorService threads) throws InterruptedException, ExecutionException {
    double from = time(schedule, "from"), countFrom = time(schedule, "countFrom");
    double checkUntil = time(schedule, "checkUntil"), until = time(schedule, "until");
    var running = new AtomicInteger(tasks.size());
    for (var task : tasks) {
      threads.execute(() -> {
        try {
          while (now() < from) LockSupport.parkNanos((long) ((from - now()) * 1e6));
          task.run(countFrom, checkUntil, until);
          if (running.decrementAndGet() == 0) over.complete(null);
        } catch (Throwable error) {
          over.completeExceptionally(error);
        }
      });
    }
    over.get();
    return report();
  }

  void giveUp() {
    over.complete(null);
  }

  private String report() {
    double finishedAt = now();
    var waits = new ArrayList<Double>();
    var timeline = new ArrayList<Double>();
    int operations = 0, hungTasks = 0;
    for (var task : tasks) {
      synchronized (task) {
        operations += task.operations;
        waits.addAll(task.waits);
        timeline.addAll(task.timeline);
      }
      if (task.finished) continue;
      hungTasks++;
      waits.add(finishedAt - task.askedAt);
    }
    return "{\"operations\":%s,\"finishedAt\":%s,\"waits\":%s,\"timeline\":%s,\"increments\":%s,\"hungTasks\":%s}"
        .formatted(operations, finishedAt, waits, timeline, increments, hungTasks);
  }

  private void work(boolean isShared, boolean isChecked) throws InterruptedException {
    if (isShared) {
      counter.get();
    } else if (isChecked || alwaysIncrements) {
      Long value = counter.get();
      counter.set(value == null ? 1 : value + 1);
      increments.incrementAndGet();
    } else if (insideMs > 0) {
      Thread.sleep(insideMs);
    }
  }

  private List<List<String>> namesOf(int task) {
    if (contended) return List.of(List.of(job.get("prefix") + ":shared"));
    if (job.containsKey("members")) return List.of(numbered(task, number("members")));
    return numbered(task, number("namesPerTask")).stream().map(List::of).toList();
  }

  private List<String> numbered(int task, int count) {
    return IntStream.range(0, count).mapToObj(index -> job.get("prefix") + ":" + task + ":" + index).toList();
  }

  private int number(String field) {
    return (int) job.getOrDefault(field, 0);
  }

  private static double time(Map<String, Object> schedule, String field) {
    return ((Number) schedule.get(field)).doubleValue();
  }

  private final class Task {
    final int id;
    final List<Guard> guards;
    final List<Double> waits = new ArrayList<>();
    final List<Double> timeline = new ArrayList<>();
    int operations;
    volatile double askedAt;
    volatile boolean finished;

    Task(int id, List<Guard> guards) {
      this.id = id;
      this.guards = guards;
    }

    void run(double countFrom, double checkUntil, double until) throws InterruptedException {
      double entered = 0;
      for (int turn = 0; ; turn++) {
        double asked = now();
        if (turn > 0 && (takesTurns ? entered : asked) >= until) break;
        askedAt = asked;
        boolean reads = writeEvery > 0 && (id + turn) % writeEvery != 0;
        boolean isShared = reads || hasPermits;
        var named = guards.get(turn % guards.size());
        var guard = reads ? named.forReading() : named;
        long token = guard.acquire().run();
        entered = now();

        if (contended && !over.isDone()) work(isShared, entered < checkUntil);
        double left = now();
        guard.release().run();

        synchronized (this) {
          if (contended) timeline.addAll(List.of(entered, left, isShared ? 1.0 : 0.0, (double) token));
          if (entered >= countFrom) {
            waits.add(entered - asked);
            if (!contended || entered < until) operations++;
          }
        }
        if (betweenMs > 0) Thread.sleep(betweenMs);
      }
      finished = true;
    }
  }
}
