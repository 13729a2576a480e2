/** One answer of `doctor`. */
export interface Finding {
  readonly check: string;
  /** `fail`: locks do not work, or two can hold one. `warn`: they are slower, or unsafe after a fault. */
  readonly status: 'ok' | 'warn' | 'fail';
  /** The primary that it is about, if it is about one. */
  readonly server?: string;
  readonly found: string;
  /** What it means for locks. */
  readonly meaning: string;
  readonly fix?: string;
}
