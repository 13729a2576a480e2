// The ways in which programs take a lock, give it up and call each other, as source. The first of each is the simplest.
import { queues } from '../queues.js';

/** Given the call that takes the lock, statements that leave its Hold in `hold`, and the lock with this function. */
export const takes = {
  direct: (take) => `const hold = await ${take};`,
  'async helper': (take) => `async function acquire() {
    return await ${take};
    }
    const hold = await acquire();`,
  'helper that returns the promise': (take) => `const acquire = async () => ${take};
    const hold = await acquire();`,
  'two helpers that pause': (take) => `async function inner() {
    await pause();
    const taken = await ${take};
    await 0;
    return taken;
    }
    async function acquire() {
    const taken = await inner();
    await pause();
    return taken;
    }
    const hold = await acquire();`,
  'helper that throws': (take) => `let hold;
    async function acquire() {
    hold = await ${take};
    throw new Planned();
    }
    await acquire().catch(planned);`,
  'Promise.all': (take) => `const [hold] = await Promise.all([${take}, pause()]);`,
  'Promise.allSettled': (take) => `const [hold] = valuesOf(await Promise.allSettled([${take}]));`,
  'Promise.race': (take) => `const hold = await Promise.race([${take}, never()]);`,
  'Promise.any': (take) => `const hold = await Promise.any([never(), ${take}]);`,
  'then and finally': (take) => `const hold = await ${take}.then((taken) => taken).finally(() => {});`,
  'inside then': (take) => `const hold = await pause().then(() => ${take});`,
  generator: (take) => `async function* acquire() {
    yield await ${take};
    }
    let hold;
    for await (const taken of acquire()) hold = taken;`,
};

/** Statements that give up the function's hold on `lock`. `fresh` is the source of another object of that name. */
export const releases = {
  unlock: () => 'await lock.unlock();',
  release: () => 'await hold.release();',
  guard: () => 'if (lock.isHeld()) await lock.unlock();',
  'another object': (fresh) => `await ${fresh}.unlock();`,
  'guard on another object': (fresh) => `if (${fresh}.isHeld()) await ${fresh}.unlock();`,
  helper: () => `const giveUp = async () => await lock.unlock();
    await giveUp();`,
  'helper that pauses': () => `async function giveUp() {
    await pause();
    if (lock.isHeld()) await lock.unlock();
    }
    await giveUp();`,
  twice: () => `await lock.unlock();
    await lock.unlock().then(stolen, notHeld);`,
};

/** Statements that await one call, in a way that V8's async stack shows. */
export const awaits = {
  await: (call) => `await ${call};`,
  'return promise': (call) => `await (async () => ${call})();`,
  'after a pause': (call) => `await (async () => {
    await pause();
    return await ${call};
    })();`,
  'in then': (call) => `await pause().then(() => ${call});`,
  'before then': (call) => `await ${call}.then(() => pause()).finally(() => {});`,
  resolve: (call) => `await new Promise((resolve) => resolve(${call}));`,
  generator: (call) => `for await (const _ of (async function* () { yield await ${call}; })()) await pause();`,
  race: (call) => `await Promise.race([${call}, never()]);`,
  any: (call) => `await Promise.any([never(), ${call}]);`,
  deep: (call) => `await (async function down(depth) { await (depth ? down(depth - 1) : ${call}); })(40);`,
};

/** Statements that await several calls side by side. */
export const combinators = {
  all: (calls) => `await Promise.all([${calls.join(', ')}]);`,
  allSettled: (calls) => `valuesOf(await Promise.allSettled([${calls.join(', ')}]));`,
};

/** Statements that await one call in a way that leaves no proof. Inside a hold they may hang, with a warning. */
export const hiddenAwaits = {
  resolver: (call) =>
    `await new Promise((resolve, reject) => ${call}.then(() => resolve(), (error) => reject(error)));`,
  'second subscriber': (call) => `{
    const result = ${call};
    result.catch(() => {});
    await result;
    }`,
  bluebird: (call) => `await Bluebird.map([1], () => ${call});`,
  ...Object.fromEntries(queues.map((queue) => [queue, (call) => `await newQueue('${queue}')(() => ${call});`])),
};

/** Statements that start a call and do not await it. `track` only tells the test when the call has ended. */
export const starts = {
  call: (call) => `track(${call});`,
  'in then': (call) => `track(pause().then(() => ${call}));`,
  timer: (call) => `schedule(setTimeout, () => ${call});`,
  immediate: (call) => `schedule(setImmediate, () => ${call});`,
  tick: (call) => `schedule(process.nextTick, () => ${call});`,
  microtask: (call) => `schedule(queueMicrotask, () => ${call});`,
  listener: (call) => `new EventEmitter().on('event', () => track(${call})).emit('event');`,
  queue: (call) => `track(jobs(() => ${call}));`,
  detached: (call) => `track(client.detached(() => ${call}));`,
};
