import type { Client } from '../index.js';
import type { Invocation } from './arguments.js';
import { withClient } from './connect.js';
import { EXIT } from './exit.js';
import type { Finding } from './finding.js';
import { checkLocking, failureOf } from './live-checks.js';
import { print } from './output.js';
import { checkServer } from './server-checks.js';
import { plural, printable, toJson } from './text.js';

const SETTINGS = { label: 'baton doctor' };

export async function doctor({ options }: Invocation): Promise<number> {
  const findings = await withClient(
    options,
    (holder) => withClient(options, (other) => examine(holder, other, options.prefix), SETTINGS),
    SETTINGS,
  );
  await print(options.json ? toJson(findings) : render(findings));
  const failed = findings.filter(({ status }) => status === 'fail');
  if (failed.some(({ check }) => check === 'connection')) return EXIT.redis;
  return failed.length > 0 ? EXIT.unfit : EXIT.ok;
}

async function examine(holder: Client, other: Client, prefix: string | undefined): Promise<Finding[]> {
  try {
    const servers = await holder.describeServers();
    return [...servers.flatMap(checkServer), ...(await checkLocking(holder, other, prefix))];
  } catch (error) {
    return [failureOf(error)];
  }
}

function render(findings: Finding[]): string {
  const lines = findings.flatMap(({ status, check, server, found, meaning, fix }, index) => {
    const heading = index === 0 || server !== findings[index - 1]?.server;
    return [
      ...(heading ? ['', server ? `Primary ${server}` : 'From this host'] : []),
      `  ${status.padEnd(6)}${check.padEnd(13)}${found}`,
      ...[meaning, ...(fix ? [`Fix: ${fix}`] : [])].map((line) => ' '.repeat(21) + line),
    ];
  });
  const count = (wanted: Finding['status']): number => findings.filter(({ status }) => status === wanted).length;
  const summary = `${plural(count('fail'), 'failure')}, ${plural(count('warn'), 'warning')}.`;
  return [...lines.slice(1), '', summary].map(printable).join('\n');
}
