/**
 * Resolves with the values that have come in once `needed` of the promises are fulfilled, and the others have had
 * `patience` ms more. Rejects with the first error if all have settled and too few were fulfilled.
 */
export function quorum<Value>(promises: readonly Promise<Value>[], needed: number, patience = 0): Promise<Value[]> {
  return new Promise((resolve, reject) => {
    const values: Value[] = [];
    const errors: unknown[] = [];
    let timer: NodeJS.Timeout | undefined;
    const finish = (): void => {
      clearTimeout(timer);
      if (values.length >= needed) resolve([...values]);
      else reject(errors[0]);
    };
    const settled = (): void => {
      const enough = values.length >= needed;
      if (values.length + errors.length === promises.length || (enough && patience === 0)) finish();
      else if (enough) timer ??= setTimeout(finish, patience);
    };
    for (const promise of promises) {
      promise.then(
        (value) => {
          values.push(value);
          settled();
        },
        (error: unknown) => {
          errors.push(error);
          settled();
        },
      );
    }
  });
}
