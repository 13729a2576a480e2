import { ownScript, type Script } from './script.js';

/** Where locks are kept, and the script that keeps them there. */
export class Layout {
  /** What the script is told of it on each call. */
  readonly facts: object = {};

  /** `prefix` starts with `keyPrefix`. */
  constructor(
    protected readonly keyPrefix: string,
    readonly prefix: string,
    readonly script: Script = ownScript(),
  ) {}

  keyOf(name: string): string {
    return `${this.prefix}{${name}}`;
  }

  /** The key that the application itself would reach by `name`. */
  plainKeyOf(name: string): string {
    return this.keyPrefix + name;
  }

  nameOf(key: string): string {
    return key.slice(this.prefix.length + 1, -1);
  }

  /** Matches the keys of the locks whose names match `pattern`. */
  patternOf(pattern: string): string {
    return `${escapeGlob(this.prefix)}{${pattern}}`;
  }

  /** A second key that each command on `key` declares. */
  secondKeyOf?(key: string): string;
}

export function escapeGlob(text: string): string {
  return text.replace(/[*?[\]\\]/g, '\\$&');
}
