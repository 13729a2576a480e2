import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const formats = {
  esm: { type: 'module', external: ['ioredis', 'eventemitter3', 'p-retry'] },
  // p-retry is ESM only, and loaders such as Jest's cannot require that, so this build carries it inside.
  cjs: { type: 'commonjs', external: ['ioredis', 'eventemitter3'] },
};

for (const [format, { type, external }] of Object.entries(formats)) {
  const outdir = `dist/${format}`;
  await build({
    entryPoints: ['src/index.ts'],
    outdir,
    format,
    external,
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    loader: { '.lua': 'text' },
  });
  writeFileSync(`${outdir}/package.json`, JSON.stringify({ type }));
  execSync(`tsc --emitDeclarationOnly --noCheck --outDir ${outdir}`, { stdio: 'inherit' });
}
