/** What the async context knows of a hold. */
export interface Held {
  readonly ended: boolean;
  /** Adds itself and its parts to `holds`, as far as they bear on the lock `name`. */
  collect(name: string, holds: Held[]): void;
}
