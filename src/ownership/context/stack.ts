// All use of V8's stack traces. An async stack trace lists the functions that await the running code, through
// `await`, `then`, the `Promise` combinators, async generators and `resolve(promise)`. It stops at a promise with
// two subscribers, at a hand-written resolver, and at code that was compiled for ES2016.

type Body = () => Promise<unknown>;
type Trace = { readonly stack?: NodeJS.CallSite[] };

/** Most questions are answered by this many frames, however deep the calls go. */
const FIRST_READ = 24;

/** The file names of Node's and Deno's own code. */
const OF_THE_RUNTIME = /^(?:node|ext):/;

let lastId = 0;

/** The stack of the running code. It is read when first asked about, so ask before the next `await`. */
export class Stack {
  #sites: NodeJS.CallSite[] | undefined;

  /** Whether more than `count` functions and combinators await the running function. */
  hasMoreAwaiters(count: number): boolean {
    return this.#find((sites) => sites.filter((site) => site.isAsync())[count]) !== undefined;
  }

  /** `Promise.all`, `allSettled` and `any` show as a frame, and `race` does not. */
  get hasCombinator(): boolean {
    return this.#find((sites) => sites.find((site) => site.getPromiseIndex() !== null)) !== undefined;
  }

  /** Where the nearest function that awaits the running one is written. */
  get awaiter(): string | undefined {
    return sourceOf(this.#find((sites) => sites.find((site) => site.isAsync() && site.getPromiseIndex() === null)));
  }

  /** Whether `frame`, a closure of its own or one that `ownFrame` gave, has called or awaits the running code. */
  includes(frame: Body): boolean {
    // V8 looks a frame's name up when it is asked, so only a frame that is looked for needs one.
    if (!frame.name.startsWith('baton$')) Object.defineProperty(frame, 'name', { value: `baton$${++lastId}` });
    return this.#find((sites) => sites.find((site) => site.getFunctionName() === frame.name)) !== undefined;
  }

  #find(pick: (sites: NodeJS.CallSite[]) => NodeJS.CallSite | undefined): NodeJS.CallSite | undefined {
    this.#sites ??= sitesOf(capture(FIRST_READ));
    const found = pick(this.#sites);
    if (found || this.#sites.length !== FIRST_READ) return found;
    this.#sites = sitesOf(capture(Number.POSITIVE_INFINITY));
    return pick(this.#sites);
  }
}

/**
 * Notes the function that has caused a call of the promise hook `hook`. The result says where that is written, or
 * undefined if none has. Nearly all of the cost is in decoding the frames, which is seldom needed.
 */
export function functionBehind(hook: (promise: object) => void): () => string | undefined {
  const trace = capture(4, hook);
  return () => {
    const site = sitesOf(trace).find((each) => !OF_THE_RUNTIME.test(each.getFileName() ?? 'node:'));
    return site?.isAsync() ? undefined : sourceOf(site);
  };
}

function sourceOf(site: NodeJS.CallSite | undefined): string | undefined {
  if (!site) return undefined;
  // Deno does not say where a function begins. Taking namesakes for one function only makes a caller wait.
  const place = site.getEnclosingLineNumber?.() ?? site.getFunctionName();
  return `${site.getFileName()}:${place}:${site.getEnclosingColumnNumber?.()}`;
}

function capture(limit: number, above?: (promise: object) => void): Trace {
  const trace = {};
  withSites(limit, () => Error.captureStackTrace(trace, above));
  return trace;
}

function sitesOf(trace: Trace): NodeJS.CallSite[] {
  return withSites(0, () => trace.stack ?? []);
}

/** V8 decodes a trace when it is first read, and other engines when it is captured. */
function withSites<Result>(limit: number, action: () => Result): Result {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = limit;
    return action();
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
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
