// Keeps a default run within 12 minutes by leaving out late rounds, for all contenders alike.
import { sum } from './statistics.js';

const LIMIT = 11.7 * 60;
const ENOUGH_ROUNDS = 3;
/** Roughly what an entry costs, with its warm-up, checks and drains. */
const SECONDS_FOR_ONE_ROUND = 1.8;
const SECONDS_FOR_ENOUGH_ROUNDS = 3.2;

/** Up to `ENOUGH_ROUNDS`, the contests still to come must keep time for one round; beyond, for as many. */
export function hasTimeFor(round, contests, probes) {
  const entries = sum(contests.map((contest) => contest.entries.length));
  const perEntry = round <= ENOUGH_ROUNDS ? SECONDS_FOR_ONE_ROUND : SECONDS_FOR_ENOUGH_ROUNDS;
  return round === 1 || process.uptime() + entries * perEntry + sum(probes.map(({ takes }) => takes)) < LIMIT;
}
