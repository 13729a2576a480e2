import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, inject, test } from 'vitest';
import { run } from './run.js';

const { apps, tarball, tools } = inject('installed');
const [withIoredis6, withIoredis5] = apps.map(({ app }) => app);
const NODE = process.execPath;
const COMPILERS = {
  5: join(tools, 'typescript/bin/tsc'),
  7: fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url)),
};
const RESOLUTIONS = {
  node16: { module: 'node16', files: ['types.mts', 'types.cts'], builds: ['cjs', 'esm'] },
  nodenext: { module: 'nodenext', files: ['types.mts', 'types.cts'], builds: ['cjs', 'esm'] },
  bundler: { module: 'esnext', files: ['types.ts'], builds: ['esm'] },
  node10: { module: 'commonjs', files: ['types.ts'], builds: ['cjs'] },
};

beforeAll(async () => {
  for (const { app } of apps) {
    for (const copy of ['types.mts', 'types.cts']) await copyFile(join(app, 'types.ts'), join(app, copy));
  }
});

// TypeScript 5 is slow, so its cases share out the versions of ioredis and the kinds of decorator.
test.for([
  { typescript: 7, resolution: 'node16', app: withIoredis6 },
  { typescript: 7, resolution: 'nodenext', app: withIoredis5, experimentalDecorators: true },
  { typescript: 7, resolution: 'bundler', app: withIoredis6 },
  { typescript: 5, resolution: 'node16', app: withIoredis5 },
  { typescript: 5, resolution: 'nodenext', app: withIoredis6 },
  { typescript: 5, resolution: 'bundler', app: withIoredis6 },
  { typescript: 5, resolution: 'node10', app: withIoredis5, experimentalDecorators: true },
])(
  'TypeScript $typescript finds the right types under $resolution',
  async ({ typescript, resolution, app, experimentalDecorators }) => {
    const { module, files, builds } = RESOLUTIONS[resolution];
    const compilerOptions = {
      module,
      moduleResolution: resolution,
      experimentalDecorators,
      target: 'es2022',
      lib: ['es2022'],
      types: ['node'],
      strict: true,
      skipLibCheck: false,
      skipDefaultLibCheck: true,
      noEmit: true,
    };
    await writeFile(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));

    const read = await run(app, [NODE, COMPILERS[typescript], '--listFiles']);

    expect(read.match(/(?<=redis-baton\/dist\/)\w+(?=\/index\.d\.ts)/g).toSorted()).toEqual(builds);
  },
);

test('publint has nothing to say', async () => {
  expect(await run(tools, [join(tools, '.bin/publint'), 'run', tarball, '--strict'])).toContain('All good!');
});

test('are-the-types-wrong finds no problem', async () => {
  expect(await run(tools, [join(tools, '.bin/attw'), tarball, '--no-definitely-typed'])).toContain('No problems found');
});
