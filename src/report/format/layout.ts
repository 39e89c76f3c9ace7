import { Chalk, type ChalkInstance } from 'chalk';
import { escapeLine, escapeText } from './text.js';

export type TextStyle = ChalkInstance;

export function createTextStyle(color: boolean): TextStyle {
  return new Chalk({ level: color ? 1 : 0 });
}

export interface TableOptions {
  /** The index of the right-aligned column. */
  readonly alignRight?: number;
  /** Colours a cell after it has been escaped and measured. */
  readonly colorize?: (text: string, row: number, column: number) => string;
}

/** Rows of cells as aligned lines. Cells are escaped here. */
export function formatTable(
  rows: readonly (readonly string[])[],
  { alignRight, colorize = (text) => text }: TableOptions = {},
): string[] {
  const cells = rows.map((row) => row.map(escapeLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells.map((row, index) =>
    row
      .map((cell, column) => {
        const padding = ' '.repeat((widths[column] ?? 0) - cell.length);
        return column === alignRight
          ? padding + colorize(cell, index, column)
          : colorize(cell, index, column) + padding;
      })
      .join('  ')
      .trimEnd(),
  );
}

/** Text as escaped lines, broken between words. Existing line breaks are kept. */
export function wrapText(text: string, width: number): string[] {
  if (!text) return [];
  const broken = text.replace(new RegExp(`(?![^\\n]{1,${width}}(?:\\n|$))([^\\n]{1,${width}}) `, 'g'), '$1\n');
  return escapeText(broken).split('\n');
}

export function indentText(text: string, prefix = '  '): string {
  return text.replace(/^(?=.)/gm, prefix);
}
