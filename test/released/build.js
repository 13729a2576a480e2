// Builds the released client from the repository's history.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';

/** Version 0.1.0, the first to write format 1. */
const COMMIT = '50654b8a10a6eb2915439b5572e77ffb93f696c5';
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
// Inside the package, where its imports resolve, and in a dist/, which vitest leaves to Node.
const CACHE = join(ROOT, '.cache/dist');

const run = promisify(execFile);

/** Resolves to the path of the released client's entry file. It is built on first use. */
export async function releasedEntry() {
  const entry = join(CACHE, `released-${COMMIT.slice(0, 7)}.mjs`);
  if (existsSync(entry)) return entry;

  await mkdir(CACHE, { recursive: true });
  const scratch = await mkdtemp(join(CACHE, 'building-'));
  try {
    await extractSource(scratch);
    const outfile = join(scratch, 'index.mjs');
    await build({
      entryPoints: [join(scratch, 'src/index.ts')],
      outfile,
      bundle: true,
      packages: 'external',
      platform: 'node',
      target: 'node20.19',
      format: 'esm',
      loader: { '.lua': 'text' },
    });
    // One rename, so that a test in another process never loads half a file.
    await rename(outfile, entry);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  return entry;
}

async function extractSource(directory) {
  const archive = join(directory, 'source.tar');
  await run('git', ['archive', '--output', archive, COMMIT, 'src', 'tsconfig.json'], { cwd: ROOT }).catch((cause) => {
    throw new Error(
      `This test builds the released client from commit ${COMMIT}, which git cannot read here. ` +
        'Run it in a clone with the full history (git fetch --unshallow).',
      { cause },
    );
  });
  await run('tar', ['-xf', archive], { cwd: directory });
}
