import type { Client } from './client.js';
import { readOptions } from './locks/arguments.js';
import type { AcquireOptions, Lock } from './locks/lock.js';
import { checkName, checkOptions, refuseSurplus } from './support/checks.js';
import { describe } from './support/describe.js';

/** Options of `@locked`. */
export interface LockedOptions<This> extends Omit<AcquireOptions, 'signal'> {
  /** Where a lock that is given by name comes from: a client, or a function that finds it on the instance. */
  client?: Client | ((instance: This) => Client);
}

/** Decorates an async method, as a standard decorator or with `experimentalDecorators`. */
export interface LockedDecorator<This, Args extends unknown[]> {
  /** As a standard decorator. */
  <Method extends (this: This, ...args: [...Args, ...never[]]) => Promise<unknown>>(
    method: Method,
    context: ClassMethodDecoratorContext<This>,
  ): Method;
  /** With `experimentalDecorators`. */
  <Method extends (...args: never[]) => Promise<unknown>>(
    target: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<Method>,
  ): TypedPropertyDescriptor<Method>;
}

type Method = (this: unknown, ...args: unknown[]) => unknown;

/**
 * Runs an async method under a lock, as `withLock` does, so that locked methods can call each other.
 *
 * @param lock The lock or its name, or a function that computes either from the method's `this` and arguments.
 *
 * @example
 * class Orders {
 *   \@locked((id: string) => `order:${id}`, { client, wait: 5000 })
 *   async ship(id: string) {}
 * }
 */
// biome-ignore lint/suspicious/noExplicitAny: a legacy decorator gives nothing to infer these from.
export function locked<This = any, Args extends unknown[] = any[]>(
  lock: string | Lock | ((this: This, ...args: Args) => string | Lock),
  options?: LockedOptions<This>,
  ...surplus: never[]
): LockedDecorator<This, Args> {
  refuseSurplus('locked', surplus);
  const { client, wait, lease } = checkOptions(options, ['client', 'wait', 'lease']);
  const acquire = { wait, lease };
  readOptions(acquire, 0);
  const check = (chosen: unknown): void => {
    if (typeof (chosen as Lock | undefined)?.withLock === 'function') return;
    checkName(chosen);
    if (!client) throw new TypeError('@locked needs the client option to turn a name into a lock.');
  };
  if (typeof lock !== 'function') check(lock);

  const lockFor = (instance: This, args: Args): Lock => {
    const chosen = typeof lock === 'function' ? lock.apply(instance, args) : lock;
    check(chosen);
    if (typeof chosen !== 'string') return chosen;
    const source = typeof client === 'function' ? client(instance) : client;
    if (source?.getLock) return source.getLock(chosen);
    throw new TypeError(`The client option of @locked gave ${describe(source)}, not a client.`);
  };
  const wrap = (method: Method): Method => {
    async function guarded(this: unknown, ...args: unknown[]): Promise<unknown> {
      return await lockFor(this as This, args as Args).withLock(() => method.apply(this, args), acquire);
    }
    // Frameworks keep metadata on the method, and look for it along the prototype chain.
    Object.setPrototypeOf(guarded, method);
    return Object.defineProperties(guarded, { name: { value: method.name }, length: { value: method.length } });
  };
  return ((target: unknown, context: DecoratorContext | string | symbol, descriptor?: PropertyDescriptor) => {
    if (typeof context === 'object' && context.kind === 'method') return wrap(target as Method);
    if (typeof descriptor?.value === 'function') return { ...descriptor, value: wrap(descriptor.value) };
    throw new TypeError('@locked goes on a method, not on a class, field or accessor.');
  }) as LockedDecorator<This, Args>;
}
