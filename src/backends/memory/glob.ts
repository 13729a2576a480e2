/** An escaped character, a class in brackets, or any other character. */
const TOKEN = /\\.|\[(?:\\.|[^\]])*\]|./gsu;
/** A range in a class, or one character. Either end may be escaped. */
const CLASS_MEMBER = /\\?(.)(?:-\\?(.))?/gsu;

/** Reads a glob as Redis does: `*`, `?`, `[a-c]`, `[^a]` and `\` have a meaning, and `/` has none. */
export function globToRegExp(glob: string): RegExp {
  return new RegExp(`^${glob.replace(TOKEN, translate)}$`, 'su');
}

function translate(token: string): string {
  if (token === '*') return '.*';
  if (token === '?') return '.';
  if (token.length === 1) return literal(token);
  if (!token.startsWith('[')) return literal(token.replace(/^\\/, ''));
  const negated = token[1] === '^';
  const members = token.slice(negated ? 2 : 1, -1).replace(CLASS_MEMBER, (_, from: string, to: string = from) => {
    return [from, to].sort().map(literal).join('-');
  });
  return `[${negated ? '^' : ''}${members}]`;
}

function literal(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}
