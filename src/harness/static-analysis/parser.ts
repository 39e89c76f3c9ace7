import { type Comment, type Program, parseSync } from 'oxc-parser';
import { walkAst } from './nodes.js';

/** A parsed JavaScript or TypeScript file. Offsets count UTF-16 code units of `text`, and each node has its `parent`. */
export interface ParsedSource {
  readonly text: string;
  readonly program: Program;
  readonly comments: readonly Comment[];
}

/** `line` counts from 1 and `column` from 0, as in a source map. */
export interface TextPosition {
  readonly line: number;
  readonly column: number;
}

/** Parses `text` into an ESTree AST. The extension of `file` selects the language. Throws a `SyntaxError`. */
export function parseSource(file: string, text: string): ParsedSource {
  const { program, comments } = parseUnlinked(file, text);
  walkAst(program, () => {});
  return { text, program, comments };
}

/** `parseSource` without parent links, for a caller that walks the AST anyway: `walkAst` sets them. */
export function parseUnlinked(file: string, text: string): Omit<ParsedSource, 'text'> {
  const lang = /\.[cm]?ts$/.test(file) ? 'ts' : file.endsWith('.tsx') ? 'tsx' : 'jsx';
  const result = parseSync(file, text, { lang, sourceType: 'unambiguous', preserveParens: false });
  const [error] = result.errors.filter(({ severity }) => String(severity) === 'Error');
  if (error) {
    const { line, column } = createPositionResolver(text)(error.labels[0]?.start ?? 0);
    throw new SyntaxError(`${error.message} (${line}:${column})`);
  }
  return result;
}

/** Returns a function that converts an offset in `text` to a line and a column. */
export function createPositionResolver(text: string): (offset: number) => TextPosition {
  const lineStarts = [0, ...text.matchAll(/\r\n|[\n\r\u2028\u2029]/g).map((match) => match.index + match[0].length)];
  return (offset) => {
    let [low, high] = [0, lineStarts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((lineStarts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (lineStarts[low] as number) };
  };
}
