// Builds the Java peer against each Redisson version, under .cache/interop.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const VERSIONS = ['4.8.0', '3.52.0'];

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const POM = pathOf('peers/pom.xml');
const SOURCES = ['Peer', 'Contest'].map((name) => pathOf(`peers/${name}.java`));
const outputOf = (version, ...parts) => join(pathOf('../../.cache/interop'), version, ...parts);
const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

export const classPathOf = (version) => [outputOf(version, 'classes'), outputOf(version, 'lib', '*')].join(delimiter);

export function setup() {
  run('java', '--version');
  for (const version of VERSIONS) {
    const builtAt = changedAt(outputOf(version, 'classes', 'Peer.class'));
    if ([POM, ...SOURCES].every((file) => changedAt(file) < builtAt)) continue;
    const properties = [`-Dredisson.version=${version}`, `-DoutputDirectory=${outputOf(version, 'lib')}`];
    const markers = `-DmarkersDirectory=${outputOf(version, 'markers')}`;
    run('mvn', '-q', '-B', '-f', POM, 'dependency:copy-dependencies', ...properties, markers);
    run('javac', '--release', '17', '-cp', classPathOf(version), '-d', outputOf(version, 'classes'), ...SOURCES);
  }
}

function run(program, ...args) {
  const { error, status, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8' });
  if (status === 0) return;
  console.error(
    error
      ? `The interop tests need JDK 17 or later and Maven, but there is no ${program} on the PATH.`
      : `${stdout}${stderr}${program} failed while building the Java peer.`,
  );
  // A thrown error would bury that line under a stack trace.
  process.exit(1);
}
