/** The engine's own class, whatever a library has put in the global. Only its promises can be followed. */
export const NativePromise = (async () => {})().constructor as PromiseConstructor;

export const RESOLVED = NativePromise.resolve();

export const ignore = (): void => {};

/**
 * Resolves with the values that have come in once `needed` of the promises are fulfilled, or, with `linger`, when
 * that calls back or all have settled. Rejects with the first error if all have settled and too few were fulfilled.
 */
export function quorum<Value>(
  promises: readonly Promise<Value>[],
  needed: number,
  linger = (finish: () => void): void => finish(),
): Promise<Value[]> {
  return new NativePromise((resolve, reject) => {
    const values: Value[] = [];
    const errors: unknown[] = [];
    const finish = (): void => (values.length >= needed ? resolve([...values]) : reject(errors[0]));
    const add = <Item>(list: Item[], item: Item): void => {
      list.push(item);
      if (values.length + errors.length === promises.length) finish();
      else if (list === (values as unknown) && values.length === needed) linger(finish);
    };
    for (const promise of promises) {
      promise.then(
        (value) => add(values, value),
        (error: unknown) => add(errors, error),
      );
    }
  });
}
