// Measures Baton beside its peers. Results go to stdout and progress to stderr; `--help` lists the flags.
import { readFile, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { startServer } from '../test/support/server.js';
import { hasTimeFor } from './budget.js';
import { runContest, stopWorkers } from './contest.js';
import { installPeers } from './install-peers.js';
import { buildJava } from './java.js';
import { parseOptions, USAGE } from './options.js';
import { planContests } from './plan.js';
import { runProbe } from './probes/index.js';
import { drawChart } from './report/chart.js';
import { asMarkdown, asText } from './report/format.js';
import { goalsSection, summarySection, workloadSection } from './report/sections.js';

async function describeSetup({ seconds, warmUp }, java) {
  const server = await startServer();
  const info = await server.admin.info('server').finally(server.stop);
  const [, product, version] = info.match(/(valkey)_version:(\S+)/) ?? info.match(/(redis)_version:(\S+)/);
  const jvm = java?.version ?? `Java Redisson skipped (${java?.skipped ?? 'not asked for'})`;
  const machine = `${availableParallelism()} x ${cpus()[0]?.model}`;
  const method = `slices of ${seconds} s after a ${warmUp} s warm-up`;
  return `Node ${process.versions.node}, ${jvm}, ${product} ${version}, ${machine}; ${method}`;
}

function showProgress(step, steps, text) {
  const clock = new Date(process.uptime() * 1000).toISOString().slice(11, 19);
  console.error(`[${clock} ${step}/${steps}] ${text}`);
}

async function measure(options, print) {
  const { timing, probes } = options;
  const wantsJava = planContests(options).some(({ entries }) => entries.some(({ role }) => role === 'java'));
  const java = wantsJava ? buildJava() : undefined;
  const contenders = options.contenders.filter(({ role }) => role !== 'java' || java?.version);
  const contests = planContests({ ...options, contenders });
  const steps = contests.length + probes.length;
  if (steps === 0) throw new Error(`Nothing is left to run${java?.skipped ? `: ${java.skipped}` : ''}`);
  installPeers();

  const record = { setup: await describeSetup(timing, java), results: [], probes: [] };
  // Saved at every step, so that an interrupted run keeps what it has.
  const save = () => options.json && writeFile(options.json, `${JSON.stringify(record, null, 2)}\n`);
  await save();
  console.log(record.setup);

  try {
    for (const [index, contest] of contests.entries()) {
      const title = `${contest.fields.map(({ workload }) => workload.name).join(', ')} (${contest.setting.name})`;
      const results = await runContest(contest, {
        timing,
        wantsRound: (round) =>
          round <= timing.rounds && (!options.isTimeLimited || hasTimeFor(round, contests.slice(index + 1), probes)),
        onProgress: (stage) => showProgress(index + 1, steps, `${title}: ${stage}`),
      });
      for (const result of results) print(workloadSection(result));
      record.results.push(...results);
      await save();
    }
  } finally {
    await stopWorkers();
  }
  for (const [index, probe] of probes.entries()) {
    showProgress(contests.length + index + 1, steps, probe.name);
    record.probes.push(await runProbe(probe, timing));
    await save();
  }
  return record;
}

async function recall(file, print) {
  const record = JSON.parse(await readFile(file, 'utf8'));
  if (!record?.results || !record.probes) throw new Error(`${file} was not written by --json`);
  console.log(record.setup);
  for (const result of record.results) print(workloadSection(result));
  return record;
}

/** A missed goal is a figure. A broken check or a hang in Baton is a failure. */
function batonFailed({ results, probes }) {
  const entries = results.flatMap(({ entries }) => entries).filter(({ role }) => role === 'subject');
  const isBad = ({ runs, warmUp }) => [warmUp, ...runs].some((run) => run.failure || run.hungTasks > 0);
  return entries.some(isBad) || probes.some(({ failure }) => failure);
}

async function benchmark(options) {
  const print = (section) => console.log((options.markdown ? asMarkdown : asText)(section));
  const record = await (options.from ? recall(options.from, print) : measure(options, print));
  for (const section of [summarySection(record), goalsSection(record)]) {
    if (section.tables.some((rows) => rows.length > 1)) print(section);
  }
  if (options.chart) await writeFile(options.chart, drawChart(record));
  if (batonFailed(record)) process.exitCode = 1;
}

try {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else await benchmark(options);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
