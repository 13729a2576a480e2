/** A member of at most one `List`, which it can leave in constant time. */
export class ListNode<T extends ListNode<T>> {
  list: List<T> | undefined = undefined;
  previous: T | undefined = undefined;
  next: T | undefined = undefined;

  unlink(): void {
    const { list, previous, next } = this;
    if (list === undefined) return;
    if (previous !== undefined) previous.next = next;
    else list.first = next;
    if (next !== undefined) next.previous = previous;
    else list.last = previous;
    list.size--;
    this.list = this.previous = this.next = undefined;
  }
}

/** A queue whose members carry their own links, so that joining it allocates nothing. */
export class List<T extends ListNode<T>> {
  first: T | undefined = undefined;
  last: T | undefined = undefined;
  size = 0;

  /** Moves `node` to the end, from wherever it was. */
  push(node: T): void {
    node.unlink();
    node.list = this;
    node.previous = this.last;
    if (this.last !== undefined) this.last.next = node;
    else this.first = node;
    this.last = node;
    this.size++;
  }

  /** Empties the list and returns what it held. */
  drain(): T[] {
    const nodes: T[] = [];
    for (let node = this.first; node; node = node.next) nodes.push(node);
    for (const node of nodes) node.unlink();
    return nodes;
  }
}

/** Adds `item` to the group of `key`. */
export function addTo<Item>(groups: Map<string, Item[]>, key: string, item: Item): void {
  if (!groups.get(key)?.push(item)) groups.set(key, [item]);
}
