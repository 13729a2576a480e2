import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sleep } from '../support/waiting.js';
import { EVERY_SEAT, openHistory } from './history.js';
import { keysThatStay } from './keys.js';
import { LatchHost } from './latch-host.js';
import { Nemesis } from './nemesis.js';
import { Saboteur } from './saboteur.js';
import { Seat } from './seat.js';
import { SEATS } from './settings.js';
import { recordStalls } from './stalls.js';

/** Load without faults at the start, where order is promised throughout. */
const OPENING = 700;

/** Runs clients and faults on one topology. The history goes to `dir`, and what it cannot hold is returned. */
export async function runTrial(redis, { serverFaults, dir, seed, goal, sabotage }) {
  const history = openHistory(dir, 'nemesis');
  // The proxies run in this process, so its stalls are everyone's.
  const stopRecordingStalls = recordStalls(history, EVERY_SEAT);
  const surprises = [];
  const seats = [];
  const everyone = (act) => Promise.all(seats.map(act));
  const Adversary = sabotage ? Saboteur : Nemesis;
  const adversary = new Adversary({ redis, serverFaults, seats, history, seed, goal });
  const latches = new LatchHost({ seats, history, seed, surprises });
  try {
    for (const number of SEATS) seats.push(await Seat.open({ redis, number, dir, seed, surprises }));
    await everyone((seat) => seat.fill());
    latches.start();
    await sleep(OPENING);
    const keysInUse = await redis.keys('*');
    await adversary.run().catch((error) => surprises.push(`the faults were cut short: ${error.stack}`));

    // Every latch is open from here on, so a waiter that stays is stranded.
    await latches.finish();
    await everyone((seat) => seat.command('outlastWaits'));
    await everyone((seat) => seat.command('stop'));
    // The clients are still open, so a hold that one of them goes on renewing is found too.
    const keysLeft = await keysThatStay(redis);
    await everyone((seat) => seat.command('close'));
    history.flush();
    return { faults: adversary.counts, findings: { keysInUse, keysLeft, surprises } };
  } finally {
    stopRecordingStalls();
    await everyone((seat) => seat.close());
    await writeFile(join(dir, 'faults.log'), `${adversary.log.join('\n')}\n`);
  }
}
