// All use of V8's stack traces. An async stack trace lists the functions that await the running code, through
// `await`, `then`, the `Promise` combinators, async generators and `resolve(promise)`. It stops at a promise with
// two subscribers, at a hand-written resolver, and at code that was compiled for ES2016.

type Body = () => Promise<unknown>;

let lastId = 0;

/** The stack of the running code. It is read when first asked about, so ask before the next `await`. */
export class Stack {
  #sites: NodeJS.CallSite[] | undefined;
  #names: Set<string | null> | undefined;

  /** How many functions and combinators await the running function. */
  get awaiters(): number {
    return this.#read().filter((site) => site.isAsync()).length;
  }

  /** Whether `frame`, which `ownFrame` gave, has called or awaits the running code. */
  includes(frame: Body): boolean {
    if (!frame.name.startsWith('baton$')) {
      // V8 looks a frame's name up when it is asked, so only a frame that is looked for needs one.
      Object.defineProperty(frame, 'name', { value: `baton$${++lastId}` });
      this.#names = undefined;
    }
    this.#names ??= new Set(this.#read().map((site) => site.getFunctionName()));
    return this.#names.has(frame.name);
  }

  #read(): NodeJS.CallSite[] {
    if (this.#sites) return this.#sites;
    const { prepareStackTrace, stackTraceLimit } = Error;
    const trace: { stack?: NodeJS.CallSite[] } = {};
    try {
      Error.prepareStackTrace = (_, sites) => sites;
      Error.stackTraceLimit = Number.POSITIVE_INFINITY;
      Error.captureStackTrace(trace);
      this.#sites = trace.stack ?? [];
      return this.#sites;
    } finally {
      Error.prepareStackTrace = prepareStackTrace;
      Error.stackTraceLimit = stackTraceLimit;
    }
  }
}

/**
 * Undefined on V8, where any new closure can be told apart on a stack. Bun shows only the name that a function has
 * in its source, so there this wraps `body` in a function whose source is new.
 */
export const ownFrame = process.versions.bun
  ? (body: Body): Body =>
      new Function('body', `return async function baton$${++lastId}() { return await body(); }`)(body)
  : undefined;
