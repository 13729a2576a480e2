// Makes the promise hooks throw, as Bun's do.
const v8 = require('node:v8');

function refuse() {
  throw new Error('Promise hooks are not implemented');
}

// A new object, because Node builds its own AsyncLocalStorage on the old one.
v8.promiseHooks = { createHook: refuse, onInit: refuse, onBefore: refuse, onAfter: refuse, onSettled: refuse };
require('node:module').syncBuiltinESMExports();
