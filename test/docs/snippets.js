// Turns the code blocks of a Markdown page into modules that the compiler can check.

const EXTENSIONS = { ts: 'ts', typescript: 'ts', js: 'js', javascript: 'js', mjs: 'js', cjs: 'cjs' };
const BLOCK =
  /^(?:<!-- given: (?<given>.*) -->\n+)?(?<open> *(?<fence>`{3,})(?<info>.*)\n)(?<code>[\s\S]*?)^ *\k<fence>$/gm;

/**
 * Each block is a module of its own, whose lines keep the numbers that they have on the page. It may use the names
 * of given.d.ts, and a `ts` block also those of a comment just above it: `<!-- given: declare const id: string; -->`.
 * A block that imports NestJS, or opens with `ts legacy-decorators`, is compiled with `experimentalDecorators`.
 */
export function snippetsOf(markdown) {
  const text = markdown.replaceAll('\r\n', '\n');
  return [...text.matchAll(BLOCK)].flatMap((match) => {
    const { given = '', info, code } = match.groups;
    const [language, ...flags] = info.trim().split(/\s+/);
    if (!Object.hasOwn(EXTENSIONS, language)) return [];
    const codeStart = match.index + match[0].indexOf(match.groups.open) + match.groups.open.length;
    const linesAbove = text.slice(0, codeStart).split('\n').length - 1;
    return {
      // Padded, because the compiler reports files in the order of their names.
      name: `${String(linesAbove).padStart(5, '0')}.${EXTENSIONS[language]}`,
      source: `${given}${'\n'.repeat(linesAbove)}${code}`,
      legacyDecorators: flags.includes('legacy-decorators') || code.includes("'@nestjs/"),
    };
  });
}
