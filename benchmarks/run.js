// Measures Baton beside its peers. Results go to stdout and progress to stderr; `--help` lists the flags.
import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { startServer } from '../test/support/server.js';
import { installPeers } from './install-peers.js';
import { measure } from './measure.js';
import { parseOptions, USAGE } from './options.js';
import { describeRun, describeWorkload } from './report.js';

async function describeSetup({ rounds, timing }) {
  const server = await startServer();
  const info = await server.admin.info('server').finally(server.stop);
  const [, product, version] = info.match(/(valkey)_version:(\S+)/) ?? info.match(/(redis)_version:(\S+)/);
  const machine = `${availableParallelism()} x ${cpus()[0]?.model}`;
  const method = `${rounds} x ${timing.seconds} s, each after a ${timing.warmUp} s warm-up`;
  return `Node ${process.versions.node}, ${product} ${version} on loopback, ${machine}; ${method}`;
}

async function runRounds(workload, { contenders, rounds, timing }) {
  const entries = contenders.filter(({ suits }) => suits(workload)).map((contender) => ({ contender, runs: [] }));
  for (let round = 1; round <= rounds; round++) {
    // Alternate the order, so that a machine that drifts favours nobody.
    for (const { contender, runs } of round % 2 === 1 ? entries : entries.toReversed()) {
      const run = await measure(workload, contender, timing);
      runs.push(run);
      console.error(`[${workload.name} ${round}/${rounds}] ${contender.name}: ${describeRun(run)}`);
    }
  }
  return entries;
}

async function benchmark(options) {
  installPeers();
  const setup = await describeSetup(options);
  console.log(setup);

  const results = [];
  for (const workload of options.workloads) {
    const entries = await runRounds(workload, options);
    console.log(describeWorkload(workload, entries));
    for (const { contender, runs } of entries) {
      results.push({ workload: workload.name, contender: contender.name, runs });
      if (contender.role === 'subject' && runs.some((run) => run.failure || run.hungTasks > 0)) process.exitCode = 1;
    }
  }
  if (options.json) await writeFile(options.json, `${JSON.stringify({ setup, results }, null, 2)}\n`);
}

try {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else await benchmark(options);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
