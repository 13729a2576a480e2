import { report } from './check.js';
import { withHooks } from './with-hooks.js';

report(withHooks);
