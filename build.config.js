import { execSync } from 'node:child_process';
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { luaScripts } from './build/lua-scripts.js';

const common = { bundle: true, platform: 'node', target: 'node20.19' };
const formats = {
  esm: { type: 'module', external: ['ioredis', 'eventemitter3', 'p-retry'] },
  // p-retry is ESM only, and loaders such as Jest's cannot require that, so this build carries it inside.
  cjs: { type: 'commonjs', external: ['ioredis', 'eventemitter3'] },
};

// Other entry points load the library from the file beside them, rather than carry a second copy of its classes and state.
const libraryBeside = (filter) => ({
  name: 'library-beside',
  setup: (bundler) => bundler.onResolve({ filter }, () => ({ path: './index.js', external: true })),
});

for (const [format, { type, external }] of Object.entries(formats)) {
  const outdir = `dist/${format}`;
  await build({
    ...common,
    // `Environment` is for the testing entry point alone, and the types leave it out.
    stdin: { contents: "export * from './index.js'; export { Environment } from './client.js';", resolveDir: 'src' },
    outfile: `${outdir}/index.js`,
    format,
    external,
    define: { LUA_SCRIPTS: JSON.stringify(luaScripts) },
  });
  await build({
    ...common,
    entryPoints: ['src/testing.ts'],
    outdir,
    format,
    plugins: [libraryBeside(/\/(?:client|errors)\.js$/)],
  });
  writeFileSync(`${outdir}/package.json`, JSON.stringify({ type }));
}

execSync('tsc --emitDeclarationOnly --noCheck --outDir dist/esm', { stdio: 'inherit' });
// Nothing imports the command.
rmSync('dist/esm/cli', { recursive: true, force: true });
// The types are the same in both formats.
cpSync('dist/esm', 'dist/cjs', { recursive: true, filter: (path) => !/\.(?:js|json)$/.test(path) });

const command = 'dist/esm/cli.js';
await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: command,
  format: 'esm',
  banner: { js: '#!/usr/bin/env node' },
  define: { PACKAGE_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version) },
  plugins: [libraryBeside(/^\.\.\/index\.js$/)],
});
chmodSync(command, 0o755);
