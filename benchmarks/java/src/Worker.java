import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.yaml.snakeyaml.Yaml;

/** One process of the Java contender: a line of JSON in, a line of JSON out, as worker.js does with messages. */
public final class Worker {
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<RedissonClient> clients = new ArrayList<>();
  private volatile Slice slice;

  public static void main(String[] args) throws IOException {
    var worker = new Worker();
    var input = new BufferedReader(new InputStreamReader(System.in));
    // JSON is YAML, and Redisson brings this parser along.
    var parser = new Yaml();
    for (String line; (line = input.readLine()) != null; ) worker.obey(parser.load(line));
    System.exit(0);
  }

  private void obey(Map<String, Object> message) {
    switch ((String) message.get("verb")) {
      case "open" -> answer(() -> open((List<?>) message.get("targets")));
      case "prepare" -> answer(() -> prepare(message));
      case "run" -> answer(() -> slice.run(message, threads));
      case "close" -> answer(this::close);
      // The pending "run" answers for it.
      case "giveUp" -> slice.giveUp();
      default -> throw new IllegalArgumentException(message.toString());
    }
  }

  private void answer(Callable<String> action) {
    threads.execute(() -> {
      try {
        System.out.println(action.call());
      } catch (Throwable error) {
        System.out.println("{\"error\":\"" + error.toString().replaceAll("[\"\\\\\\p{Cntrl}]", " ") + "\"}");
      }
    });
  }

  private String open(List<?> targets) {
    for (Object each : targets) {
      var target = (Map<?, ?>) each;
      var url = (String) target.get("url");
      var config = new Config();
      if (target.containsKey("isCluster")) config.useClusterServers().addNodeAddress(url);
      else config.useSingleServer().setAddress(url);
      clients.add(Redisson.create(config));
    }
    return "{}";
  }

  private String prepare(Map<String, Object> job) {
    slice = new Slice(job, clients);
    return "{\"now\":" + Slice.now() + "}";
  }

  private String close() {
    for (var client : clients) client.shutdown(0, 1, TimeUnit.SECONDS);
    clients.clear();
    return "{}";
  }
}
