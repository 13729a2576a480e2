// Builds and starts the Java contender, which speaks the workers' protocol in lines of JSON.
import { spawn, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { converse } from './child.js';
import { Histogram } from './histogram.js';

const cwd = fileURLToPath(new URL('java/', import.meta.url));
const LIBRARIES = 'target/lib/*';
const CLASSES = 'target/classes';
const SOURCES = ['Worker', 'Slice', 'Guard'].map((name) => `src/${name}.java`);

const changedAt = (file) => statSync(cwd + file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Returns `{ version }`, or `{ skipped }` with the reason. */
export function buildJava() {
  const java = spawnSync('java', ['--version'], { encoding: 'utf8' });
  if (java.status !== 0) return { skipped: 'no Java 17 or later on the PATH' };
  const version = java.stdout.split('\n')[0];
  if (['pom.xml', ...SOURCES].every((file) => changedAt(file) < changedAt(`${CLASSES}/Worker.class`))) {
    return { version };
  }

  console.error('Building the Java contender in benchmarks/java/target');
  for (const [program, ...args] of [
    ['mvn', '-q', '-B', 'clean', 'dependency:copy-dependencies', '-DoutputDirectory=target/lib'],
    ['javac', '--release', '17', '-cp', LIBRARIES, '-d', CLASSES, ...SOURCES],
  ]) {
    const { error, status } = spawnSync(program, args, { cwd, stdio: ['ignore', 2, 2] });
    if (status !== 0) return { skipped: error ? `no ${program} on the PATH` : `${program} failed` };
  }
  return { version };
}

export function startJavaWorker() {
  const args = ['-Dslf4j.internal.verbosity=ERROR', '-cp', [CLASSES, LIBRARIES].join(delimiter), 'Worker'];
  const child = spawn('java', args, { cwd, stdio: ['pipe', 'pipe', 2] });
  child.stdin.on('error', () => {});
  createInterface(child.stdout).on('line', (line) => {
    // The JVM prints its own warnings here too.
    if (line.startsWith('{')) child.emit('message', withHistogram(JSON.parse(line)));
    else console.error(line);
  });
  return converse(child, (message) => child.stdin.write(`${JSON.stringify(message)}\n`));
}

function withHistogram(message) {
  if (!message.waits) return message;
  const waits = new Histogram();
  for (const wait of message.waits) waits.record(wait);
  return { ...message, waits };
}
