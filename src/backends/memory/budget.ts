export const STEPS_PER_CALL = 256;
/** Each loop takes this many for free, so that a crowded lock does not hold up the others in its call. */
const FREE_STEPS = 2;

/** The bound on one call's work. A step is a visit to one request. */
export class Budget {
  /** Whether the open lock has holders to remove or grants to make that this call could not afford. */
  unfinished = false;

  constructor(private stepsLeft: number) {}

  get isSpent(): boolean {
    return this.stepsLeft < 0;
  }

  /** For a loop that cannot stop halfway. */
  spend(): void {
    this.stepsLeft--;
  }

  /** Spends a step, and returns whether a loop may take it. `step` counts that loop's steps from 1. */
  allows(step: number): boolean {
    return step <= FREE_STEPS || --this.stepsLeft >= 0;
  }
}
