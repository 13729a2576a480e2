/** Forks remembered above an attempt. Helpers nest far less deeply. */
const MOST_FORKS = 16;

interface Point {
  readonly trail: number;
  readonly order: number;
}

const NO_FORKS: readonly Point[] = [];
let lastOrder = 0;

/**
 * An attempt's place in the tree of who called whom, without a reference to its ancestors, which would keep a
 * loop's whole past alive. A first child continues its parent's trail; any other starts a trail of its own.
 */
export class Lineage implements Point {
  readonly order = ++lastOrder;
  readonly trail: number;
  private readonly forks: readonly Point[];
  private continued = false;

  constructor(parent: Lineage | undefined) {
    if (parent && !parent.continued) {
      parent.continued = true;
      this.trail = parent.trail;
      this.forks = parent.forks;
    } else {
      this.trail = this.order;
      this.forks = parent
        ? [{ trail: parent.trail, order: parent.order }, ...parent.forks.slice(0, MOST_FORKS)]
        : NO_FORKS;
    }
  }

  /** Whether this is `ancestor`, or was started by code that came after it. */
  follows(ancestor: Point): boolean {
    const reaches = ({ trail, order }: Point): boolean => trail === ancestor.trail && order >= ancestor.order;
    return reaches(this) || this.forks.some(reaches);
  }
}
