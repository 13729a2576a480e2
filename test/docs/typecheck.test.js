import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';

const TYPECHECK = fileURLToPath(new URL('typecheck.js', import.meta.url));
const PAGE = `# Right and wrong
~~~sh
not code at all
~~~
<!-- given: declare const order: string; -->
~~~ts
await client.getLock(order).lock();
await client.getLock(order).lokc();
~~~
- In a list:
  ~~~js
  await lock.tryLock('soon');
  ~~~
~~~ts legacy-decorators
declare const Inject: ParameterDecorator;
class Orders { constructor(@Inject id: string) { client.getLock(42); } }
~~~
`.replaceAll('~~~', '```');

test('the check of the docs fails on wrong code, and names exactly its lines', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'baton-docs-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'page.md'), PAGE);

  const { status, stderr } = spawnSync(process.execPath, [TYPECHECK, 'page.md'], { cwd, encoding: 'utf8' });

  expect(stderr.match(/^\S+?:\d+/gm)).toEqual(['page.md:8', 'page.md:12', 'page.md:16']);
  expect(status).toBe(1);
});
