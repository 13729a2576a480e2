import { createRequire } from 'node:module';
import * as imported from 'redis-baton';

const required = createRequire(import.meta.url)('redis-baton');
console.log(
  JSON.stringify({
    shared: imported.Client === required.Client,
    imported: Object.keys(imported),
    required: Object.keys(required).sort(),
  }),
);
