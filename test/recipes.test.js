import { context, SpanStatusCode } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Registry } from 'prom-client';
import { Mutex } from 'redis-semaphore';
import { describe, expect } from 'vitest';
import { compiled } from './support/compile.js';
import { testOn } from './support/fixtures.js';
import { canTake, criticalSection } from './support/observers.js';
import { abortOf, failureOf, gate, inParallel, sleep, until } from './support/waiting.js';

const OPENTELEMETRY = 'docs/recipes/opentelemetry.ts';
const PROMETHEUS = 'docs/recipes/prometheus.ts';
const SHOP = 'test/recipes/shop.ts';
const load = compiled([OPENTELEMETRY, PROMETHEUS, SHOP], ['--experimentalDecorators', '--emitDecoratorMetadata']);
const onRedis = testOn();

describe('OpenTelemetry', () => {
  const test = onRedis.extend({
    tracing: async ({ task: _ }, use) => {
      const exporter = new InMemorySpanExporter();
      const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer('test');
      context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
      const stop = (await load(OPENTELEMETRY)).traceLocks(tracer);
      await use({ tracer, stop, spans: () => exporter.getFinishedSpans() });
      stop();
      context.disable();
    },
  });

  test("each caller's spans are children of its own, whoever handed it the lock", async ({ tracing, client, name }) => {
    const { tracer, spans } = tracing;
    const parents = await inParallel(6, (index) =>
      tracer.startActiveSpan(`request ${index}`, async (span) => {
        await client.getLock(name).withLock(() => sleep(1).then(() => tracer.startSpan('work').end()));
        return span.spanContext().spanId;
      }),
    );
    for (const parent of parents) {
      const children = spans().filter((span) => span.parentSpanContext?.spanId === parent);
      expect(children.map((span) => span.name)).toEqual(['baton:wait', 'work', 'baton:hold']);
    }
  });

  test('a refusal is no error, but a timeout and a loss are', async ({ tracing, client, other, name }) => {
    const hold = await client.getFencedLock(name).lock();
    await other.getLock(name).tryLock();
    await failureOf(other.getLock(name).lock({ wait: 0 }));
    await other.getLock(name).forceUnlock();
    await abortOf(hold.signal);
    await until(() => tracing.spans().length === 4);

    const { UNSET, ERROR } = SpanStatusCode;
    expect(tracing.spans().map((span) => [span.name, span.status.code, span.attributes])).toEqual([
      ['baton:wait', UNSET, { 'baton.name': name, 'baton.granted': true }],
      ['baton:wait', UNSET, { 'baton.name': name, 'baton.granted': false }],
      ['baton:wait', ERROR, { 'baton.name': name, 'baton.granted': false }],
      ['baton:hold', ERROR, { 'baton.name': name, 'baton.token': hold.token }],
    ]);
  });

  test('nothing is recorded once it is stopped', async ({ tracing, client, name }) => {
    tracing.stop();
    await client.getLock(name).withLock(() => {});
    expect(tracing.spans()).toEqual([]);
  });
});

describe('Prometheus', () => {
  const test = onRedis.extend({
    scrape: async ({ client }, use) => {
      const registry = new Registry();
      (await load(PROMETHEUS)).measureLocks(client, ['order:'], registry);
      await use(async () => {
        const samples = (await registry.metrics()).matchAll(/^(baton\S+) (\S+)$/gm);
        return Object.fromEntries([...samples].map(([, series, value]) => [series, Number(value)]));
      });
    },
  });

  test('more names make no more series', async ({ scrape, client }) => {
    const use = (id) => Promise.all([`order:${id}`, `user-${id}`].map((name) => client.getLock(name).withLock(String)));
    await use('first');
    const before = await scrape();
    await inParallel(50, use);
    const after = await scrape();

    expect(Object.keys(after)).toEqual(Object.keys(before));
    expect(after).toMatchObject({
      'baton_wait_seconds_count{group="order:",mode="exclusive"}': 51,
      'baton_hold_seconds_count{group="other",mode="exclusive"}': 51,
    });
  });

  test('holds are measured in seconds, and losses counted from zero', async ({ scrape, client, other }) => {
    expect((await scrape())['baton_lost_total{group="order:"}']).toBe(0);
    await client.getSemaphore('pool', 2).withPermits(1, () => sleep(30));
    const { signal } = await client.getLock('order:lost').lock();
    await other.getLock('order:lost').forceUnlock();
    await abortOf(signal);

    const samples = await scrape();
    expect(samples['baton_lost_total{group="order:"}']).toBe(1);
    expect(samples['baton_hold_seconds_sum{group="other",mode="permits"}']).toSatisfy((sum) => sum > 0.02 && sum < 20);
  });
});

describe('NestJS', () => {
  const test = onRedis.extend({
    openShop: async ({ redis }, use) => {
      const { openShop } = await load(SHOP);
      const running = new Set();
      await use(async (label = 'shop') => {
        const { app, url, orders, checkout } = await openShop(redis.target, label);
        const close = () => running.delete(close) && app.close();
        running.add(close);
        const post = (path) => fetch(`${url}/orders/${path}`, { method: 'POST', headers: { connection: 'close' } });
        return { orders, checkout, close, post };
      });
      await Promise.all([...running].map((close) => close()));
    },
  });

  test.for(['above', 'below', 'between'])('a route works with @Locked %s its decorators', async (at, { openShop }) => {
    const response = await (await openShop()).post(`7/${at}`);
    expect([response.status, response.headers.get('x-shop')]).toEqual([202, 'kept']);
    expect(await response.json()).toEqual({ id: 7, holds: 2 });
  });

  test('locked methods call each other, through another lock and side by side', async ({ openShop }) => {
    const { orders, post } = await openShop();
    const section = criticalSection();
    orders.work = () => section.pass(() => sleep(5));
    const answers = await inParallel(4, async () => (await post('3/checkout')).json());
    expect(answers).toEqual(Array(4).fill(Array(3).fill({ id: 3, holds: 3 })));
    expect(section).toMatchObject({ passes: 12, mostInside: 1 });
  });

  test('a locked method that its caller does not await waits its turn', async ({ openShop }) => {
    const { orders, checkout } = await openShop();
    const section = criticalSection();
    orders.work = () => section.pass(() => sleep(20));
    const { shipped } = await checkout.shipLater(4);
    expect(await shipped).toEqual({ id: 4, holds: 1 });
    expect(section).toMatchObject({ passes: 2, mostInside: 1 });
  });

  test('two applications take turns, each with its own client', async ({ openShop, client }) => {
    const shops = [await openShop('shop 0'), await openShop('shop 1')];
    const section = criticalSection();
    const seen = new Set();
    for (const [index, { orders }] of shops.entries()) {
      const look = async () => seen.add(`${index}: ${(await client.inspect('order:1')).holders[0].label}`);
      orders.work = () => section.pass(look);
    }
    await inParallel(8, (index) => shops[index % 2].post('1/above'));
    expect(section).toMatchObject({ passes: 8, mostInside: 1 });
    expect([...seen].sort()).toEqual(['0: shop 0', '1: shop 1']);
  });

  test('shutdown serves the requests that hold and wait, then closes the client', async ({ openShop, client }) => {
    const { orders, post, close } = await openShop();
    const { open, opened } = gate();
    orders.work = () => opened;
    const responses = [post('2/below'), post('2/below')];
    await until(async () => (await client.inspect('order:2')).waiters.length === 1);

    const farewell = new Promise((resolve) => orders.client.once('released', resolve));
    const closing = close();
    expect(await farewell).toMatchObject({ name: 'farewell' });
    open();
    await closing;

    expect((await Promise.all(responses)).map(({ status }) => status)).toEqual([202, 202]);
    expect(await canTake(client.getLock('order:2'))).toBe(true);
    await expect(orders.ship(2)).rejects.toMatchObject({ code: 'CLIENT_CLOSED' });
  });
});

onRedis('each deploy of the migration guide excludes the one before it', async ({ connect, redis, name }) => {
  const key = `mutex:${name}`;
  const [first, second, third] = [connect(), connect(), connect()];
  const deploys = [first.getSpinLock(key), second.getMultiLock(second.getSpinLock(key), name), third.getLock(name)];
  const old = new Mutex(redis.server.admin, name, { acquireAttemptsLimit: 1 });

  expect(await deploys[0].withLock(() => old.tryAcquire())).toBe(false);
  expect(await deploys[0].withLock(() => canTake(deploys[1]))).toBe(false);
  expect(await deploys[1].withLock(() => canTake(deploys[2]))).toBe(false);
});
