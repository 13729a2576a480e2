// For Jest and Vitest, which provide `test`.
import { check } from './check.js';
import { withHooks } from './with-hooks.js';

for (const [title, scenario] of Object.entries(withHooks)) test(title, () => check(scenario), 20_000);
