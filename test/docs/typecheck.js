// Usage: node typecheck.js [page.md...]. Type-checks the code blocks of the README and docs/ against dist/.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { snippetsOf } from './snippets.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TSC = join(ROOT, 'node_modules/typescript/bin/tsc');
const GIVEN = join(ROOT, 'test/docs/given.d.ts');
const COMPILER_OPTIONS = {
  target: 'es2022',
  lib: ['es2024', 'esnext.disposable'],
  module: 'nodenext',
  moduleDetection: 'force',
  types: ['node'],
  strict: true,
  allowJs: true,
  checkJs: true,
  noEmit: true,
  skipLibCheck: true,
};

function allPages() {
  const docs = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((file) => file.endsWith('.md'));
  return ['README.md', ...docs.map((file) => join('docs', file))].map((page) => relative('.', join(ROOT, page)));
}

/** Prints the compiler's errors at their places on the pages, and returns whether there were none. */
function compile(directory, snippets, experimentalDecorators) {
  if (snippets.length === 0) return true;
  for (const { file, source } of snippets) writeFileSync(join(directory, file), source);
  const files = [GIVEN, ...snippets.map(({ file }) => file)];
  const compilerOptions = { ...COMPILER_OPTIONS, experimentalDecorators };
  writeFileSync(join(directory, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));

  const options = { cwd: directory, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] };
  const { status, stdout } = spawnSync(process.execPath, [TSC, '--pretty', 'false'], options);
  const pageOf = (name) => snippets.find(({ file }) => file === name)?.page ?? name;
  process.stderr.write(
    stdout.replace(/^(\S+)\((\d+),(\d+)\)/gm, (_, file, ...at) => `${pageOf(file)}:${at[0]}:${at[1]}`),
  );
  return status === 0;
}

if (!existsSync(join(ROOT, 'dist'))) throw new Error('There is no dist/ to check against: run `npm run build`.');
const pages = process.argv.length > 2 ? process.argv.slice(2) : allPages();
const snippets = pages.flatMap((page, index) =>
  snippetsOf(readFileSync(page, 'utf8')).map((snippet) => ({ ...snippet, page, file: `${index}-${snippet.name}` })),
);

// Inside the package, so that 'redis-baton' resolves through its own exports, and the devDependencies are in reach.
mkdirSync(join(ROOT, '.cache'), { recursive: true });
const directory = mkdtempSync(join(ROOT, '.cache/snippets-'));
try {
  const legacy = snippets.filter((snippet) => snippet.legacyDecorators);
  const standard = snippets.filter((snippet) => !snippet.legacyDecorators);
  const passed = [compile(directory, standard, false), compile(directory, legacy, true)].every(Boolean);
  if (passed) console.log(`${snippets.length} code blocks of ${pages.length} pages type-check.`);
  else process.exitCode = 1;
} finally {
  rmSync(directory, { recursive: true });
}
