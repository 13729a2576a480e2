import type { CommandName } from './arguments.js';

const CONNECTION = `Connection:
  --url URL        Default: REDIS_URL, else redis://127.0.0.1:6379. Keep a password
                   in REDIS_URL, where ps does not show it.
                     TLS       rediss://host:6380
                     Sentinel  redis+sentinel://s1:26379,s2:26379/mymaster
                     Cluster   redis://a:7000,b:7000
                   For TLS, its query takes caFile, certFile, keyFile, servername
                   and rejectUnauthorized=false: rediss://host:6380?caFile=ca.pem
  --prefix TEXT    The prefix that your clients use. Default: baton:
  --redisson       Use the locks that are shared with Java's Redisson`;

const EXIT_CODES = `Exit codes:
  0    Done. For run, the command's own code, or 128 + the signal that ended it
  1    doctor found a failure
  64   Bad arguments
  65   The name is in use as another type, or its key holds other data
  69   Redis is unreachable, refused, or its replicas did not confirm
  70   An unexpected error
  75   The lock was not free within --wait
  76   The lock was lost while the command ran
  126  The command cannot be executed
  127  The command was not found`;

const OVERVIEW = `Run programs under distributed locks on Redis, and see who holds them.

Usage:
  baton run NAME [options] -- COMMAND...   Run a command while holding a lock
  baton ls [PATTERN]                       List what is in use
  baton inspect NAME                       Show a lock's holders and queue
  baton unlock NAME --force                Evict a lock's holders
  baton doctor                             Check that Redis is fit for locks
  baton COMMAND --help, baton --version

Examples:
  baton run backup --wait 30s -- ./backup.sh
  baton ls 'order:*' --watch
  baton inspect backup --json`;

const VIEW_OPTIONS = `Options:
  --json           Print JSON on one line, with durations in ms
  --watch          Look again every second, until Ctrl-C`;

const PAGES: Record<CommandName, string> = {
  run: `Usage: baton run NAME [options] -- COMMAND...

Takes the lock, runs COMMAND without a shell, and releases when it ends. The lock
is renewed meanwhile, and the command is stopped if it is lost. Signals and the
exit code pass through.

Options:
  --wait TIME        Give up after this long; 0 tries once. Default: no limit
  --lease TIME       How long the lock outlives a crash of this host. It does not
                     limit the command. Default: 30s
  --fair             Take the lock in strict arrival order
  --read             Share it with other readers
  --permits N        Take one permit of a semaphore of N
  --kill-after TIME  From SIGTERM to SIGKILL when stopping the command. Default: 5s
  --label TEXT       Shown as the holder. Default: "baton run" and the program
  TIME is like 500ms, 30s, 1.5m, 1h30m or "90 seconds".

Examples:
  baton run migrate -- npm run migrate
  baton run report --wait 0 -- ./report.sh
  baton run encoders --permits 4 -- ffmpeg -i in.mov out.mp4
  baton run db --read -- sh -c 'pg_dump shop | gzip > shop.gz'`,
  ls: `Usage: baton ls [PATTERN] [--json] [--watch]

Lists the locks, semaphores and latches in use whose names match the glob PATTERN.

${VIEW_OPTIONS}

Examples:
  baton ls
  baton ls 'order:*' --watch`,
  inspect: `Usage: baton inspect NAME [--json] [--watch]

Shows who holds a lock, semaphore or latch, and who waits for it, in order.

${VIEW_OPTIONS}

Examples:
  baton inspect backup
  baton inspect backup --json | jq '.holders[].host'`,
  unlock: `Usage: baton unlock NAME --force

Takes a lock from its holder or its readers, and says who they were. The next in
the queue gets it at once, even if they are still at work. A semaphore or a latch
cannot be unlocked.

Examples:
  baton unlock backup --force`,
  doctor: `Usage: baton doctor [--json]

Checks each primary's version, eviction policy, persistence and replicas, and then
permissions, pub/sub and latency with a throwaway lock.

Examples:
  baton doctor --url redis://cache.internal:6379`,
};

export function helpFor(command: CommandName | undefined): string {
  return [command ? PAGES[command] : OVERVIEW, CONNECTION, EXIT_CODES].join('\n\n');
}
