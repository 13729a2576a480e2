import { describe, quote } from './describe.js';

const LONGEST_NAME = 1024;
/** Ten years: longer than any real lease, and short enough to stay exact in every sum. */
const LONGEST_DURATION = 10 * 365 * 86_400_000;

export function checkName(name: unknown, what = 'lock name'): string {
  if (typeof name !== 'string') throw new TypeError(`The ${what} must be a string, not ${describe(name)}.`);
  if (name === '') throw new RangeError(`The ${what} must not be empty.`);
  if (name.length * 3 > LONGEST_NAME && Buffer.byteLength(name) > LONGEST_NAME) {
    throw new RangeError(`The ${what} ${quote(name)} is over ${LONGEST_NAME} bytes long. Hash it first.`);
  }
  // In UTF-8 all such strings would be one name.
  if (name.isWellFormed()) return name;
  throw new RangeError(`The ${what} ${quote(name)} has half of a surrogate pair. Use toWellFormed(), or hash it.`);
}

export function checkNumber(value: unknown, what: string): number {
  if (typeof value === 'number' && !Number.isNaN(value)) return value;
  throw new TypeError(`${what} must be a number, not ${describe(value)}.`);
}

/** A duration in milliseconds, rounded up. */
export function checkPositive(value: unknown, what: string): number {
  const duration = checkNumber(value, what);
  if (duration > 0 && duration <= LONGEST_DURATION) return Math.ceil(duration);
  throw new RangeError(`${what} must be above 0 ms and at most ten years, not ${duration}.`);
}

export function checkCount(value: unknown, what: string, least: number, most = 1e9): number {
  const count = checkNumber(value, what);
  if (Number.isInteger(count) && count >= least && count <= most) return count;
  throw new RangeError(`${what} must be a whole number from ${least} to ${most}, not ${count}.`);
}

export function checkFlag(value: unknown, what: string): boolean | undefined {
  if (value === undefined || typeof value === 'boolean') return value;
  throw new TypeError(`${what} must be true or false, not ${describe(value)}.`);
}

export function checkFunction(fn: unknown): void {
  if (typeof fn !== 'function') throw new TypeError(`Expected a function to run, not ${describe(fn)}.`);
}

/** An argument that was ignored would leave its caller believing that it had an effect. */
export function refuseSurplus(method: string, surplus: readonly unknown[]): void {
  const found = surplus.find((value) => value !== undefined);
  // Its type only: a string in the wrong place may be a URL with a password.
  if (found !== undefined) throw new TypeError(`${method}() takes fewer arguments, and got a surplus ${typeof found}.`);
}

type Limits = Readonly<Record<string, number>>;

/** Makes the methods of `type` refuse more arguments than the tables give them. Those in `rejecting` return promises. */
export function limitArguments(type: { readonly prototype: object }, rejecting: Limits, throwing: Limits = {}): void {
  for (const [name, most] of Object.entries({ ...rejecting, ...throwing })) {
    const method = Object.getOwnPropertyDescriptor(type.prototype, name)?.value;
    const refuse = async (surplus: unknown[]): Promise<void> => refuseSurplus(name, surplus);
    function limited(this: unknown, ...given: unknown[]): unknown {
      if (given.length > most && given.findLastIndex((value) => value !== undefined) >= most) {
        return name in rejecting ? refuse(given.slice(most)) : refuseSurplus(name, given.slice(most));
      }
      return method.apply(this, given);
    }
    if (method) Object.defineProperty(type.prototype, name, { value: limited });
  }
}

/** By its shape, because a test runner or a polyfill may have a class of its own. */
export function isSignal(value: unknown): value is AbortSignal {
  const signal = value as Partial<AbortSignal> | null | undefined;
  return typeof signal?.aborted === 'boolean' && typeof signal.addEventListener === 'function';
}

/** Objects that keep their contents elsewhere than in their properties, and would pass for empty options. */
const NOT_OPTIONS =
  /^(?:Array|(?:Weak)?(?:Map|Set)|Date|RegExp|Error|Promise|URL\w*|String|Number|Boolean|AbortController)$/;

/** A copy with what a spread would leave out: inherited properties, and the getters of a class. */
export function flatten<Value extends object>(object: Value): Value {
  const names = Object.getOwnPropertyNames(object);
  for (let at = Object.getPrototypeOf(object); at && Object.getPrototypeOf(at); at = Object.getPrototypeOf(at)) {
    names.push(...Object.getOwnPropertyNames(at).filter((name) => typeof Reflect.get(object, name) !== 'function'));
  }
  return Object.fromEntries(names.map((name) => [name, Reflect.get(object, name)])) as Value;
}

/** A misspelt option would otherwise fall back to its default in silence. */
export function checkOptions<Options extends object>(
  options: Options | undefined,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  if (options === undefined) return {};
  if (isSignal(options)) throw new TypeError('Pass the AbortSignal as { signal }.');
  // Its kind only: a string in this place is often a URL with a password.
  const kind = Object.prototype.toString.call(options).slice(8, -1);
  if (kind !== 'Object' && (typeof options !== 'object' || options === null || NOT_OPTIONS.test(kind))) {
    throw new TypeError(`Options must be an object, not of type ${kind}.`);
  }
  for (const name in options) {
    if (!known.includes(name))
      throw new TypeError(`Unknown option ${quote(name)}. The options are ${known.join(', ')}.`);
  }
  return options;
}
