// Redis 7.2.0 to 7.2.4 turn the Lua number 100000000 into "1e+8", which no command takes for an integer.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { callScript, REDISSON_SCRIPT, SCRIPT } from './wire.js';

let server;

beforeAll(async () => {
  server = await startServer();
});

afterAll(() => server.stop());

/** Makes any version refuse a large number, even where the script calls for the error to be returned. */
const refusingNumbers = (script) => `
  local server = redis
  local function checked(send)
    return function(...)
      for _, value in ipairs({ ... }) do
        if type(value) == 'number' and value > 1000 then error(table.concat({ ... }, ' ')) end
      end
      return send(...)
    end
  end
  local redis = { call = checked(server.call), pcall = checked(server.pcall) }
  ${script}`;

test.for([
  ['a lock', {}],
  ['a fenced lock', { fenced: true }],
  ['a spin lock', { kind: 'spin' }],
  ["Java's lock", { java: 'plain', fenced: true }],
  ["Java's read lock", { java: 'pair', weight: 1 }],
])('%s takes a lease of 1e8 ms', async ([key, terms]) => {
  const options = { script: refusingNumbers(terms.java ? REDISSON_SCRIPT : SCRIPT) };
  if (terms.java) options.javaKeyOf = () => `java:${key}`;
  for (const [id, verb, lease, outcome] of [
    ['ann:1', 'acquire', 1e8, /^granted/],
    ['ann:1', 'renew', 2e8, /^ok/],
    ['ann:2', 'acquire', 1e8, /^(granted|queued|refused)/],
    ['ann:1', 'renew', 3e8 - 1, /^ok/],
    ['ann:1', 'release', 0, /^ok/],
  ]) {
    const { replies } = await callScript(server.admin, 'ann', [{ key, id, verb, lease, ...terms }], options);
    expect(replies[0]).toMatch(outcome);
  }
});
