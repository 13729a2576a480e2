// The rules under node:http and Express, where one request's callbacks run on the connections of others.
import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import express from 'express';
import { NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { criticalSection } from '../support/observers.js';
import { gate, inParallel, until, watch } from '../support/waiting.js';
import { entersAtOnce, guarded, testOnLock } from './support.js';

/** `serve(handler)` starts a server, and resolves to a function that posts to it and resolves to the status. */
const test = testOnLock().extend({
  serve: async ({ task: _ }, use) => {
    const servers = [];
    const agent = new Agent({ keepAlive: true, maxSockets: 4 });
    await use(async (handler) => {
      const server = createServer(handler);
      servers.push(server);
      await once(server.listen(0, '127.0.0.1'), 'listening');
      const headers = { 'content-type': 'application/json' };
      const target = { host: '127.0.0.1', port: server.address().port, method: 'POST', headers, agent };
      return async () => {
        const [response] = await once(request(target).end('{"order":1}'), 'response');
        await once(response.resume(), 'end');
        return response.statusCode;
      };
    });
    agent.destroy();
    for (const server of servers) server.close().closeAllConnections();
  },
});

/** A handler that answers once `work` is done. */
const answering = (work) => async (_, response) => {
  await work();
  response.end();
};

const freed = (lock) => until(async () => !(await lock.isLocked()));

describe.concurrent('node:http', () => {
  test('requests that share an object take turns, and each re-enters', async ({ lock, serve }) => {
    const section = criticalSection();
    const post = await serve(answering(() => guarded(lock, () => guarded(lock, () => section.pass()))));
    expect(await inParallel(40, post)).toEqual(Array(40).fill(200));
    expect(section).toMatchObject({ passes: 40, mostInside: 1 });
  });

  test("the next request on the holder's connection is not the holder", async ({ open, serve }) => {
    const outcomes = [];
    const post = await serve(answering(async () => outcomes.push([open().isHeld(), await open().tryLock()])));
    await post();
    await post();
    expect(outcomes).toEqual([
      [false, true],
      [false, false],
    ]);
  });

  test('nor is a request to a server that the holder started, and awaits', async ({ lock, serve }) => {
    const outcomes = [];
    await lock.withLock(async () => {
      const post = await serve(answering(async () => outcomes.push(await lock.tryLock())));
      await post();
    });
    expect(outcomes).toEqual([false]);
  });
});

describe.concurrent('an Express middleware that takes the lock', () => {
  for (const [title, giveUp] of Object.entries({
    unlock: (lock) => lock.unlock(),
    'unlock behind isHeld': (lock) => lock.isHeld() && lock.unlock(),
  })) {
    test(`through an object of its own may ${title} when the response ends`, async ({ open, rival, serve }) => {
      const section = criticalSection();
      const app = express().use(async (_, response, next) => {
        const lock = open();
        await lock.lock();
        response.on('finish', () => giveUp(lock));
        next();
      });
      expect(await inParallel(12, await serve(app.use(answering(section.pass))))).toEqual(Array(12).fill(200));
      expect(section).toMatchObject({ passes: 12, mostInside: 1 });
      await freed(rival);
    });
  }

  test('through a shared object gives up its Hold, however often', async ({ lock, rival, serve }) => {
    const section = criticalSection();
    const app = express().use(async (_, response, next) => {
      const hold = await lock.lock();
      response.on('finish', () => hold.release()).on('close', () => hold.release());
      next();
    });
    await inParallel(24, await serve(app.use(answering(section.pass))));
    expect(section).toMatchObject({ passes: 24, mostInside: 1 });
    await freed(rival);
  });

  test('through a shared object frees nothing when a request that it refused ends', async ({ lock, rival, serve }) => {
    const [entered, finish] = [gate(), gate()];
    const failures = [];
    const app = express().use(async (_, response, next) => {
      response.on('close', () => lock.unlock().catch((error) => failures.push(error)));
      if (await lock.tryLock()) next();
      else response.sendStatus(409);
    });
    const stay = () => {
      setImmediate(entered.open);
      return finish.opened;
    };
    const post = await serve(app.use(answering(stay)));
    const first = post();
    await entered.opened;
    expect(await post()).toBe(409);
    await until(() => failures.length > 0);
    expect([failures, await rival.tryLock()]).toEqual([[expect.any(NotHeldError)], false]);
    finish.open();
    await first;
  });

  test('lets the handler enter by hold.run, past a body parser', async ({ lock, rival, serve }) => {
    const entered = [];
    const takeLock = async (_, response, next) => {
      const hold = await lock.lock();
      response.on('close', () => hold.release());
      hold.run(() => next());
    };
    const handle = answering(async () => entered.push(await entersAtOnce(lock)));
    await inParallel(6, await serve(express().use(takeLock, express.json(), handle)));
    expect(entered).toEqual(Array(6).fill(true));
    await freed(rival);
  });

  for (const [title, parsers] of Object.entries({ 'at once': [], 'after a body parser': [express.json()] })) {
    test(`is warned of if the handler wants it too, ${title}`, async ({ lock, serve, warned }) => {
      const takeLock = async (_, response, next) => {
        const hold = await lock.lock();
        response.on('close', () => hold.release().catch(() => {}));
        next();
      };
      const handle = answering(() => lock.withLock(() => {}).catch(() => {}));
      const answer = watch((await serve(express().use(takeLock, ...parsers, handle)))());
      await until(() => warned().length > 0);
      expect(answer.settled).toBe(false);
    });
  }
});
