// Runs the seeds `from` up to `to`, or until one breaks the check `stopAt`.
import { parentPort, workerData } from 'node:worker_threads';
import { loadProduct } from './bundle.js';
import { PLANTED_FAULTS } from './planted-faults.js';
import { simulate } from './simulate.js';

const { from, to, plant, stopAt, traced } = workerData;
const product = await loadProduct(plant && PLANTED_FAULTS[plant].patches);
const result = { failures: [], counts: {}, trace: traced ? [] : undefined };

for (let seed = from; seed < to; seed++) {
  const violations = await simulate(product, seed, result.counts, result.trace);
  if (violations.length === 0) continue;
  result.failures.push({ seed, violations });
  if (violations[0].check === stopAt) break;
}
parentPort.postMessage(result);
