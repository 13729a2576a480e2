import { report } from './check.js';
import { withoutHooks } from './without-hooks.js';

report(withoutHooks);
