/**
 * A map for entries that come and go by the million. A `Map` will not do: V8 chains each table that it outgrows
 * to the next, which keeps deleted values alive until a full collection.
 */
export class Table<Value> {
  private readonly entries: Record<string, Value> = Object.create(null);

  get(key: string): Value | undefined {
    return this.entries[key];
  }

  set(key: string, value: Value): void {
    this.entries[key] = value;
  }

  delete(key: string): void {
    delete this.entries[key];
  }

  values(): Value[] {
    return Object.values(this.entries);
  }
}
