export const FIGURES = {
  throughput: { title: 'ops/s', format: (rate) => formatNumber(rate) },
  idle: { title: 'median idle', format: formatDuration },
  p50: { title: 'p50 wait', format: formatDuration },
  p99: { title: 'p99 wait', format: formatDuration },
  worst: { title: 'worst wait', format: formatDuration },
};

export function formatNumber(number, unit = '') {
  return Number.isFinite(number) ? number.toLocaleString('en-US', { maximumSignificantDigits: 3 }) + unit : '-';
}

export function formatDuration(ms) {
  return formatNumber(ms, ' ms');
}

export function formatSpread({ min, max }, unit) {
  return min < max ? `${formatNumber(min)} to ${formatNumber(max, unit)}` : '';
}

export function titleOf({ workload, setting }) {
  return setting === 'loopback' ? workload : `${workload} (${setting})`;
}

/** A section is `{ title, tables }`. A table is rows of text, of which the first is the header. */
export function asText({ title, tables }) {
  const render = (rows) => {
    const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
    const numeric = numericColumns(rows);
    const align = (cell, column) => (numeric[column] ? cell.padStart(widths[column]) : cell.padEnd(widths[column]));
    return rows.map((row) => `  ${row.map(align).join('   ')}`.trimEnd()).join('\n');
  };
  return `\n${[title, ...withRows(tables).map(render)].join('\n\n')}`;
}

export function asMarkdown({ title, tables }) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const render = (rows) => {
    const rule = numericColumns(rows).map((isNumeric) => (isNumeric ? '--:' : '---'));
    return [rows[0], rule, ...rows.slice(1)].map(line).join('\n');
  };
  return `\n${[`### ${title}`, ...withRows(tables).map(render)].join('\n\n')}`;
}

const withRows = (tables) => tables.filter((rows) => rows.length > 1);

function numericColumns([header, ...rows]) {
  return header.map((_, column) => column > 0 && rows.every((row) => /^(-|\d|$)/.test(row[column])));
}
