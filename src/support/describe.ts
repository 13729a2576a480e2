/** Names a bad argument in an error message without printing what an object holds. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return `the string ${quote(value)}`;
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return 'an array';
  if (typeof value === 'object' && value !== null) return 'an object';
  return typeof value === 'bigint' ? `${value}n` : String(value);
}

/** Users' text, short and with its control characters escaped, so that it is safe in a log. */
export function quote(text: string): string {
  return escapeControls(JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text));
}

/** For a hang that may be a fault of the program's, and that no promise can be rejected for. */
export function warn(name: string, problem: string): void {
  process.emitWarning(`Lock ${quote(name)}: ${problem}`, 'BatonWarning');
}

function escapeControls(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
