import { printable } from './text.js';

export type Row = readonly (string | number | undefined)[];

const WIDE = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60]|\ufe0f/u;

/** Aligns `rows` under `headings`, and leaves out the columns that no row fills. */
export function table(headings: readonly string[], rows: readonly Row[]): string {
  const columns = headings
    .map((heading, index) => [heading, ...rows.map((row) => row[index])])
    .filter((cells) => cells.slice(1).some((cell) => cell !== undefined))
    .map((cells) => align(cells.map((cell) => printable(String(cell ?? '-')))));
  const line = (index: number): string => columns.map((cells) => cells[index]).join('  ');
  return Array.from({ length: rows.length + 1 }, (_, index) => line(index).trimEnd()).join('\n');
}

function align(cells: string[]): string[] {
  const width = cells.reduce((widest, cell) => Math.max(widest, widthOf(cell)), 0);
  return cells.map((cell) => cell + ' '.repeat(width - widthOf(cell)));
}

let segmenter: Intl.Segmenter | undefined;

/** In a terminal's cells. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  segmenter ??= new Intl.Segmenter();
  return [...segmenter.segment(text)].reduce((width, { segment }) => width + (WIDE.test(segment) ? 2 : 1), 0);
}
