// What the topologies share: starting servers that belong together, and asking them how they stand.
import { randomInt } from 'node:crypto';
import { startServer } from '../server.js';
import { until } from '../waiting.js';

const SETTLE_TIMEOUT = 30_000;
const ANSWER_TIMEOUT = 2000;
const QUICK_REPLICATION = ['--repl-diskless-sync-delay', 0, '--repl-ping-replica-period', 1];

// Below the ephemeral range, so no socket takes a killed server's port. That goes for the Cluster bus
// too, which Redis 6.2 always puts 10,000 higher. A port that is in use fails the start, which picks anew.
const pickPort = () => randomInt(12_000, 22_000);

/** Resolves to `build(start)`'s result with a `stop()` for every server started. A failure stops them too. */
export async function assemble(build) {
  const starts = [];
  const start = (options) => {
    starts.push(startServer({ pickPort, ...options }));
    return starts.at(-1);
  };
  const stop = async () => {
    const results = await Promise.allSettled(starts);
    await Promise.all(results.map(({ value: server }) => server?.stop()));
  };
  try {
    return { ...(await build(start)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export const dataArgs = (...args) => [...QUICK_REPLICATION, ...args];

/** Resolves to the first truthy result of `probe`, allowing the time that an election may take. */
export async function eventually(probe) {
  let result;
  const found = async () => {
    result = await probe();
    return result;
  };
  await until(Object.assign(found, { toString: () => String(probe) }), SETTLE_TIMEOUT);
  return result;
}

/** The server's reply, or undefined if it is down, silent or refuses. */
export async function ask(server, ...command) {
  if (!server?.isUp) return undefined;
  let timer;
  const silence = new Promise((resolve) => {
    timer = setTimeout(resolve, ANSWER_TIMEOUT);
  });
  const reply = await Promise.race([server.admin.call(...command).catch(() => {}), silence]);
  clearTimeout(timer);
  return reply;
}

/** The `name:value` lines of an INFO-like reply. */
export function fieldsOf(text = '') {
  return Object.fromEntries([...text.matchAll(/^([^#:\r\n]+):(.*?)\r?$/gm)].map(([, name, value]) => [name, value]));
}

export const replicationOf = async (server) => fieldsOf(await ask(server, 'INFO', 'replication'));

/** Whether each of `replicas` follows `primary` and has acknowledged its stream. */
export async function inSync(primary, replicas) {
  const [lead, ...followers] = await Promise.all([primary, ...replicas].map(replicationOf));
  // The stream can start a second after a replica is online, and only then does its offset leave 0.
  const isFed = ({ port }) => Object.values(lead).some((line) => line.match(`port=${port},state=online,offset=[1-9]`));
  const follows = (state) => state.master_link_status === 'up' && state.master_replid === lead.master_replid;
  return lead.role === 'master' && replicas.every(isFed) && followers.every(follows);
}
