/** NaN if there is no number among `values`. Saved results hold null where a run had NaN. */
export function median(values) {
  const sorted = numbersAmong(values).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export function summarise(values) {
  return { median: median(values), min: Math.min(...numbersAmong(values)), max: Math.max(...numbersAmong(values)) };
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

const numbersAmong = (values) => values.filter(Number.isFinite);
