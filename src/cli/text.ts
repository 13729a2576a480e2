// Names, labels and arguments come from anywhere, and must neither drive the terminal nor give a password away.

const CONTROLS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

function escapeControl(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** One line that is safe to show. */
export function printable(text: string): string {
  return text
    .replace(/(:\/\/[^\s:/@]*:)(?!password@host:port)\S*@/g, '$1***@')
    .replace(/(password=)[^\s&"]+/gi, '$1***')
    .replace(CONTROLS, escapeControl);
}

/** Repeats an argument in a message, unless it could be a misplaced URL, however badly written. */
export function quoteArgument(text: string): string {
  return /@|:\/\/|password=/i.test(text) ? '(not shown, as it may hold a password)' : `"${text}"`;
}

/** JSON on one line. The escapes leave the values as they are. */
export function toJson(value: unknown): string {
  return JSON.stringify(value).replace(CONTROLS, escapeControl);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
