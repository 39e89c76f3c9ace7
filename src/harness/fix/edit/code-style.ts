import { listNodes, type Node } from '../../static-analysis/nodes.js';
import type { SourceFile } from '../source/source-file.js';

const DEFAULT_LINE_WIDTH = 100;

/** The conventions of a file, which generated code follows. */
export interface CodeStyle {
  readonly lineEnding: string;
  readonly indentUnit: string;
  readonly quote: string;
  /** `;` or nothing. */
  readonly semicolon: string;
  /** The file puts braces around the body of each `if`. */
  readonly requiresBraces: boolean;
  readonly lineWidth: number;
}

export function detectCodeStyle(file: SourceFile): CodeStyle {
  const { text } = file;
  const nodes = listNodes(file.program);
  const hasMajority = (candidates: readonly Node[], predicate: (node: Node) => boolean): boolean =>
    candidates.filter(predicate).length * 2 > candidates.length;
  const strings = nodes.filter((node) => node.type === 'Literal' && typeof node.value === 'string');
  const statements = nodes.filter(({ type }) => /^(Expression|Return)Statement$|^ImportDeclaration$/.test(type));
  const branches = nodes.flatMap((node) => (node.type === 'IfStatement' ? node.consequent : []));
  const indentations = nodes.flatMap((node) =>
    node.type === 'BlockStatement' && node.body[0] && file.getLine(node.body[0].start) > file.getLine(node.start)
      ? file.getIndentation(node.body[0].start).slice(file.getIndentation(node.end - 1).length)
      : [],
  );
  return {
    lineEnding: text.includes('\r\n') ? '\r\n' : '\n',
    indentUnit: indentations.find(Boolean) ?? '  ',
    quote: hasMajority(strings, ({ start }) => text[start] === '"') ? '"' : "'",
    semicolon: hasMajority(statements, ({ end }) => text[end - 1] !== ';') ? '' : ';',
    requiresBraces:
      branches.every((branch) => branch.type === 'BlockStatement') && branches.some(({ body }) => body.length === 1),
    lineWidth: text
      .split('\n')
      .reduce((width, line) => Math.max(width, Math.min(line.length, 120)), DEFAULT_LINE_WIDTH),
  };
}

export function formatString(text: string, { quote }: CodeStyle): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  return quote === '"' ? `"${escaped}"` : `'${escaped.replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}
