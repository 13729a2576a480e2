import { usageError } from './exit.js';
import { quoteArgument } from './text.js';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(?:ms|msecs?|millis|milliseconds?)$/i, 1],
  [/^(?:s|secs?|seconds?)$/i, SECOND],
  [/^(?:m|mins?|minutes?)$/i, MINUTE],
  [/^(?:h|hrs?|hours?)$/i, HOUR],
  [/^(?:d|days?)$/i, DAY],
];
const PART = /(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)\s*/giy;

/** Reads `1h30m` or `90 seconds` as milliseconds. `option` names it in a refusal. */
export function parseDuration(text: string, option: string): number {
  const refuse = (why: string): Error => usageError(`${option} ${quoteArgument(text)} ${why}`);
  const malformed = 'is not a duration. Write it like 500ms, 30s, 1.5m, 2h or 1h30m.';
  const trimmed = text.trim();
  if (/^0+(?:\.0+)?$/.test(trimmed)) return 0;
  const parts = [...trimmed.matchAll(PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== trimmed) throw refuse(malformed);

  let total = 0;
  let previous = Number.POSITIVE_INFINITY;
  for (const [, amount, unit = ''] of parts) {
    if (unit === '') throw refuse(`is ambiguous: ${amount} has no unit. Write ${amount}s, ${amount}m or ${amount}ms.`);
    if (unit === 'M') throw refuse(`is ambiguous: M could be minutes or months. Write ${amount}m for minutes.`);
    const size = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (size === undefined || size >= previous) throw refuse(malformed);
    total += Number(amount) * size;
    previous = size;
  }
  if (total > 3650 * DAY) throw refuse('is longer than ten years.');
  return total > 0 ? Math.max(1, Math.round(total)) : 0;
}

/** Short enough for a table, in a form that `parseDuration` reads. */
export function formatDuration(duration: number): string {
  const ms = Math.max(0, Math.round(duration));
  const both = (large: number, name: string, small: number, smallName: string): string => {
    const rest = Math.floor((ms % large) / small);
    return `${Math.floor(ms / large)}${name}${rest ? `${rest}${smallName}` : ''}`;
  };
  if (ms < SECOND) return `${ms}ms`;
  if (ms < MINUTE) return `${Math.floor(ms / 100) / 10}s`;
  if (ms < HOUR) return both(MINUTE, 'm', SECOND, 's');
  return ms < DAY ? both(HOUR, 'h', MINUTE, 'm') : both(DAY, 'd', HOUR, 'h');
}
