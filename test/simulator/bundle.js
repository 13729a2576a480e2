// The simulator needs parts that the package does not export, so it bundles the source itself.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const SOURCE = fileURLToPath(new URL('../../src/', import.meta.url));
const ENTRY = `
  export { Client, Environment } from './client.js';
  export * from './errors.js';
  export { LockTable } from './backends/memory/lock-table.js';
  export { SpinTable } from './backends/memory/spin-table.js';`;

/** Each patch is `{ file, from, to }`. It throws unless `from` stands in that file of src/ exactly once. */
export async function loadProduct(patches = []) {
  const patched = new Map();
  for (const { file, from, to } of patches) {
    const path = join(SOURCE, file);
    const parts = (patched.get(path) ?? (await readFile(path, 'utf8'))).split(from);
    if (parts.length !== 2)
      throw new Error(`A patch no longer applies: src/${file} has ${parts.length - 1} of ${from}`);
    patched.set(path, parts.join(to));
  }
  const patch = (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      return patched.has(path) ? { contents: patched.get(path), loader: 'ts' } : undefined;
    });
  const { outputFiles } = await build({
    stdin: { contents: ENTRY, resolveDir: SOURCE, loader: 'ts' },
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    target: 'node20.19',
    plugins: [{ name: 'patch', setup: patch }],
  });
  const directory = await mkdtemp(join(tmpdir(), 'baton-simulator-'));
  try {
    await writeFile(join(directory, 'product.cjs'), outputFiles[0].text);
    return (await import(pathToFileURL(join(directory, 'product.cjs')))).default;
  } finally {
    await rm(directory, { recursive: true });
  }
}
