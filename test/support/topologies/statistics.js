import { fieldsOf } from './members.js';

/** How often `server` has run `command`, from scripts too. */
export async function callsOf(server, command) {
  const line = fieldsOf(await server.admin.info('commandstats'))[`cmdstat_${command}`];
  return Number(/calls=(\d+)/.exec(line)?.[1] ?? 0);
}

export async function hasShardChannels(server) {
  const [description] = await server.admin.command('INFO', 'spublish');
  return description !== null;
}

export async function sumOver(servers, count) {
  return (await Promise.all(servers.map(count))).reduce((sum, each) => sum + each, 0);
}
