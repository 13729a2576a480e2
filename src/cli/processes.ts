// What the system says of its processes.
import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync, readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** Whether its terminal's Ctrl-C reaches it. */
  readonly foreground: boolean;
}

/** Every process but the zombies. Empty where the system cannot say, as on Windows. */
export function liveProcesses(): ProcessEntry[] {
  try {
    return (process.platform === 'linux' ? fromProc() : fromPs())
      .filter(([, state]) => state && !state.startsWith('Z'))
      .map(([pid, , parent, group, terminalGroup]) => ({
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        foreground: group === terminalGroup,
      }));
  } catch {
    return [];
  }
}

/** Whether this process has a controlling terminal, wherever its standard streams lead. */
export function hasTerminal(): boolean {
  if (process.platform === 'win32') return true;
  try {
    closeSync(openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}

type Fields = (string | undefined)[];

/** Slim containers have no `ps`. */
function fromProc(): Fields[] {
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => {
      try {
        const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
        const [state, parent, group, , , terminalGroup] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
        return [[pid, state, parent, group, terminalGroup]];
      } catch {
        // It has ended meanwhile.
        return [];
      }
    });
}

function fromPs(): Fields[] {
  const columns = ['pid=', 'state=', 'ppid=', 'pgid=', 'tpgid='].flatMap((column) => ['-o', column]);
  const listing = execFileSync('ps', ['-A', ...columns], { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
  return listing.split('\n').map((line) => line.trim().split(/\s+/));
}
