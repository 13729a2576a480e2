// An SVG of Baton's advantage on each workload, on a log scale. It brings its own background, so any page suits it.
import { formatNumber, titleOf } from './format.js';
import { advantageOver } from './sections.js';

const SERIES = [
  { kind: 'peer', label: 'over the best Node peer' },
  { kind: 'java', label: 'over Java Redisson' },
];
const WIDTH = 780;
const PLOT = { left: 210, right: WIDTH - 70, top: 84 };
const BAR = 12;
const ROW = SERIES.length * (BAR + 1) + 10;

const STYLE = `
  svg { font: 12px system-ui, sans-serif }
  .page { fill: #fff } text { fill: #1f2328 } .grid { stroke: #d1d9e0 } .ink { stroke: #1f2328 }
  .peer { fill: #54aeff } .java { fill: #e8963a }
  @media (prefers-color-scheme: dark) {
    .page { fill: #0d1117 } text { fill: #f0f6fc } .grid { stroke: #3d444d } .ink { stroke: #f0f6fc }
    .peer { fill: #1f6feb } .java { fill: #bd6b12 }
  }`;

export function drawChart({ results }) {
  const rows = results
    .map((result) => ({ title: titleOf(result), bars: barsOf(result) }))
    .filter(({ bars }) => bars.length > 0);
  if (rows.length === 0) throw new Error('There is nothing to draw: no workload has both Baton and a rival');

  const powers = rows.flatMap(({ bars }) => bars.flatMap(({ min, max }) => [Math.log10(min), Math.log10(max)]));
  const [lowest, highest] = [Math.floor(Math.min(0, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const x = (ratio) => PLOT.left + ((Math.log10(ratio) - lowest) / (highest - lowest)) * (PLOT.right - PLOT.left);
  const bottom = PLOT.top + rows.length * ROW;

  const grid = Array.from({ length: highest - lowest + 1 }, (_, step) => 10 ** (lowest + step)).flatMap((ratio) => [
    line(x(ratio), PLOT.top - 4, x(ratio), bottom, ratio === 1 ? 'ink' : 'grid'),
    text(x(ratio), PLOT.top - 10, formatNumber(ratio, 'x'), 'middle'),
  ]);
  const legend = SERIES.flatMap(({ kind, label }, index) => [
    box(16 + index * 200, 36, BAR, BAR, kind),
    text(34 + index * 200, 46, label),
  ]);
  const body = rows.flatMap(({ title, bars }, row) => {
    const middle = PLOT.top + (row + 0.5) * ROW;
    const drawn = bars.flatMap(({ kind, median, min, max }, index) => {
      const y = middle + (index - bars.length / 2) * (BAR + 1);
      return [
        box(Math.min(x(1), x(median)), y, Math.abs(x(median) - x(1)), BAR, kind),
        line(x(min), y + BAR / 2, x(max), y + BAR / 2, 'ink'),
        text(x(Math.max(1, max)) + 6, y + BAR - 2, formatNumber(median, 'x')),
      ];
    });
    return [text(PLOT.left - 16, middle + 4, title, 'end'), ...drawn];
  });

  const heading = "Baton's advantage in throughput (handoff: in idle time). Bars are medians, lines span the rounds.";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 12}" width="${WIDTH}" role="img">`,
    `<title>${heading}</title>`,
    `<style>${STYLE}\n</style>`,
    box(0, 0, WIDTH, bottom + 12, 'page'),
    text(16, 24, heading),
    ...legend,
    ...grid,
    ...body,
    '</svg>\n',
  ].join('\n');
}

function barsOf(result) {
  return SERIES.map(({ kind }) => ({ kind, ...advantageOver(result, kind) })).filter(
    ({ min, median }) => min > 0 && Number.isFinite(median),
  );
}

const px = (number) => Number(number.toFixed(1));
const box = (x, y, width, height, style) =>
  `<rect x="${px(x)}" y="${px(y)}" width="${px(width)}" height="${height}" class="${style}"/>`;
const line = (x1, y1, x2, y2, style) => `<path d="M${px(x1)} ${px(y1)}L${px(x2)} ${px(y2)}" class="${style}"/>`;
const text = (x, y, content, anchor = 'start') =>
  `<text x="${px(x)}" y="${px(y)}" text-anchor="${anchor}">${content}</text>`;
