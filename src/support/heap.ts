/** Four children to a node: half the levels, and their keys side by side in memory. */
const FAN_OUT = 4;

export interface HeapItem {
  /** Its place in the heap, or -1. The heap owns this field. */
  position: number;
}

/** A priority queue whose items can be moved and removed. The keys are kept apart, so comparing touches no item. */
export class Heap<Item extends HeapItem> {
  private readonly items: Item[] = [];
  private readonly keys: number[] = [];

  get first(): Item | undefined {
    return this.items[0];
  }

  keyOf({ position }: Item): number | undefined {
    return position < 0 ? undefined : this.keys[position];
  }

  /** Adds or moves `item`. */
  set(item: Item, key: number): void {
    if (item.position < 0) {
      item.position = this.items.push(item) - 1;
      this.keys.push(key);
    }
    this.settle(item, key, item.position);
  }

  remove(item: Item): void {
    const { position } = item;
    if (position < 0) return;
    item.position = -1;
    const last = this.items.pop() as Item;
    const key = this.keys.pop() as number;
    if (last !== item) this.settle(last, key, position);
  }

  /** Moves `item` up or down from the hole at `start` to where it belongs. */
  private settle(item: Item, key: number, start: number): void {
    const { items, keys } = this;
    let hole = start;
    for (;;) {
      const parent = Math.floor((hole - 1) / FAN_OUT);
      let next = hole > 0 && (keys[parent] as number) > key ? parent : hole;
      // Unless it rises, it sinks to its least child, if that is below it.
      const end = next === hole ? Math.min(FAN_OUT * (hole + 1) + 1, keys.length) : 0;
      for (let child = FAN_OUT * hole + 1, least = key; child < end; child++) {
        if ((keys[child] as number) >= least) continue;
        next = child;
        least = keys[child] as number;
      }
      const settled = next === hole ? item : (items[next] as Item);
      items[hole] = settled;
      keys[hole] = next === hole ? key : (keys[next] as number);
      settled.position = hole;
      if (next === hole) return;
      hole = next;
    }
  }
}
