import { execSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { luaScripts } from './build/lua-scripts.js';

const common = { bundle: true, platform: 'node', target: 'node20.19' };
const formats = {
  esm: { type: 'module', external: ['ioredis', 'eventemitter3', 'p-retry'] },
  // p-retry is ESM only, and loaders such as Jest's cannot require that, so this build carries it inside.
  cjs: { type: 'commonjs', external: ['ioredis', 'eventemitter3'] },
};

for (const [format, { type, external }] of Object.entries(formats)) {
  const outdir = `dist/${format}`;
  await build({
    ...common,
    entryPoints: ['src/index.ts'],
    outdir,
    format,
    external,
    define: { LUA_SCRIPTS: JSON.stringify(luaScripts) },
  });
  writeFileSync(`${outdir}/package.json`, JSON.stringify({ type }));
  execSync(`tsc --emitDeclarationOnly --noCheck --outDir ${outdir}`, { stdio: 'inherit' });
  // Nothing imports the command.
  rmSync(`${outdir}/cli`, { recursive: true, force: true });
}

// The command loads the library from the file beside it, rather than carry a second copy.
const libraryBeside = {
  name: 'library-beside',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\.\/index\.js$/ }, () => ({ path: './index.js', external: true })),
};
const command = 'dist/esm/cli.js';
await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: command,
  format: 'esm',
  banner: { js: '#!/usr/bin/env node' },
  define: { PACKAGE_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version) },
  plugins: [libraryBeside],
});
chmodSync(command, 0o755);
