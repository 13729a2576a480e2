// One trial, in a process of its own: starts a topology, runs clients and faults on it, and sends back the verdict.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HOST } from '../support/server.js';
import { fieldsOf } from '../support/topologies/members.js';
import { sleep, until } from '../support/waiting.js';
import { check } from './checker.js';
import { DefaultClients } from './default-clients.js';
import { EVERY_SEAT, openHistory, readHistory } from './history.js';
import { keysThatStay } from './keys.js';
import { LatchHost } from './latch-host.js';
import { Nemesis } from './nemesis.js';
import { Saboteur } from './saboteur.js';
import { Seat } from './seat.js';
import { SEATS } from './settings.js';
import { recordStandstills } from './standstills.js';
import { topologies } from './topologies.js';

/** Load without faults at the start, where order is promised throughout. */
const OPENING = 700;

const { name, library, dir, seed, long, sabotage } = JSON.parse(process.argv[2]);
const { createClient } = await import(library);
const topology = topologies[name];
const applies = (checkName) => !topology.without.includes(checkName);
process.on('disconnect', () => process.exit());

const redis = await topology.start();
for (const server of redis.servers) await until(() => isPastFirstPause(server));
const { faults, findings } = await play().finally(() => redis.stop());
process.send({ faults, ...check({ ...readHistory(dir), ...findings }, topology) }, () => process.exit());

/** A new client holds its calls back on a server that has just started. An uptime can be a second too high. */
async function isPastFirstPause({ admin }) {
  const { uptime_in_seconds: uptime, cluster_enabled: isClusterNode } = fieldsOf(await admin.info());
  return Number(uptime) >= (isClusterNode === '1' ? 4 : 2);
}

function connectAll(addressOf = ({ port }) => ({ host: HOST, port })) {
  return redis.targetsVia(addressOf).map((target) => createClient(target, topology.options));
}

/** The history goes to `dir`, and what it cannot hold is returned. */
async function play() {
  const history = openHistory(dir, 'nemesis');
  // The proxies run in this process, so its standstills are everyone's.
  const stopRecording = recordStandstills(history, EVERY_SEAT);
  const surprises = [];
  const cutShort = (error) => surprises.push(`the faults were cut short: ${error.stack}`);
  const seats = [];
  const everyone = (act) => Promise.all(seats.map(act));
  const defaults = sabotage ? undefined : new DefaultClients({ connectAll, history, surprises });
  const keeper = applies('durability') ? defaults : undefined;
  const serverFaults = long ? topology.faults : topology.short;
  const calm = long ? topology.calm : 0;
  const adversary = new (sabotage ? Saboteur : Nemesis)({
    redis,
    serverFaults,
    calm,
    long,
    seats,
    keeper,
    history,
    seed,
  });
  const latches = new LatchHost({ seats, history, seed, surprises });
  const titles = topology.types.map(({ title }) => title);
  const setup = { library, options: topology.options, titles, relays: long ? topology.relays : 0, dir, seed };
  try {
    for (const number of SEATS) seats.push(await Seat.open({ redis, number, setup, surprises }));
    await everyone((seat) => seat.fill());
    if (applies('latches')) latches.start();
    defaults?.start();
    const desertion = topology.deserts && defaults?.desertQueue(redis.servers[0]).catch(cutShort);
    await sleep(topology.deserts && defaults ? 3 * OPENING : OPENING);
    const keysInUse = await redis.keys('*');
    await adversary.run().catch(cutShort);
    await desertion;

    // Every latch is open from here on, so a waiter that stays is stranded.
    await latches.finish();
    await everyone((seat) => seat.command('outlastWaits'));
    await everyone((seat) => seat.command('stop'));
    // The clients are still open, so a hold that one of them goes on renewing is found too.
    const keysLeft = await keysThatStay(redis, connectAll()[0]);
    await Promise.all([everyone((seat) => seat.command('close')), defaults?.stop()]);
    history.flush();
    return { faults: adversary.counts, findings: { keysInUse, keysLeft, surprises, kept: defaults?.kept ?? [] } };
  } finally {
    stopRecording();
    await everyone((seat) => seat.close());
    await writeFile(join(dir, 'faults.log'), `${adversary.log.join('\n')}\n`);
  }
}
