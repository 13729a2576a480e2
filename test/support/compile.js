import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TSC = join(ROOT, 'node_modules/typescript/bin/tsc');
const STRICT =
  '--ignoreConfig --strict --skipLibCheck --target es2022 --lib es2024,esnext.disposable --module nodenext';

/**
 * Compiles TypeScript `files` for the enclosing suite, which a type error fails. Paths start at the repository.
 * Returns a function that imports what one of them became.
 */
export function compiled(files, flags = []) {
  let directory;
  beforeAll(async () => {
    // Inside the package, where its imports resolve, and in a dist/, which vitest leaves to Node.
    await mkdir(join(ROOT, '.cache/dist'), { recursive: true });
    directory = await mkdtemp(join(ROOT, '.cache/dist/'));
    const args = [...STRICT.split(' '), '--types', 'node', '--rootDir', '.', '--outDir', directory, ...flags, ...files];
    await promisify(execFile)(process.execPath, [TSC, ...args], { cwd: ROOT }).catch((error) => {
      throw new Error(error.stdout || error.message);
    });
  });
  afterAll(() => rm(directory, { recursive: true }));
  return (file) => import(join(directory, file.replace(/\.ts$/, '.js')));
}
