import { containsRange, listNodes, type Node } from '../../static-analysis/nodes.js';
import type { SourceFile, TextRange } from '../source/source-file.js';
import { type CodeStyle, detectCodeStyle } from './code-style.js';

/** Stands for a line break inside a template literal, after which indentation must not change. It is a noncharacter. */
const VERBATIM_LINE_BREAK = '\uFDD0';

export interface TextEdit extends TextRange {
  readonly text: string;
}

/** The edit can't be written, for the reason in the message. Another candidate may still work. */
export class UnsupportedEditError extends Error {}

/**
 * The code in `range` with `edits` applied, as a snippet: lines end in `\n`, and are indented relative to the first.
 * `FileEditor` indents a snippet for the place where it goes.
 */
export function extractSnippet(file: SourceFile, range: TextRange, edits: readonly TextEdit[] = []): string {
  const indentation = file.getIndentation(range.start);
  const root = file.findEnclosingDeclaration(range)?.node ?? file.program;
  const verbatimBreaks = listNodes(root)
    .filter((node) => containsRange(range, node) && (node.type === 'TemplateElement' || node.type === 'Literal'))
    .flatMap((node) =>
      [...file.getText(node).matchAll(/\r?\n/g)].map(({ index, 0: { length } }) => ({
        start: node.start + index,
        end: node.start + index + length,
        text: VERBATIM_LINE_BREAK,
      })),
    );
  const indentedEdits = edits.map((edit) => ({
    ...edit,
    text: indentSnippet(edit.text, file.getIndentation(edit.start)),
  }));
  return applyEdits(file.text, [...indentedEdits, ...verbatimBreaks], range)
    .split(/\r?\n/)
    .map((line, index) => (index > 0 && line.startsWith(indentation) ? line.slice(indentation.length) : line))
    .join('\n');
}

/** Indents each line but the first and the empty ones. */
export function indentSnippet(snippet: string, indentation: string): string {
  return snippet.replace(/\n(?!\n)/g, `\n${indentation}`);
}

export function isSingleLine(snippet: string): boolean {
  return !snippet.includes('\n') && !snippet.includes(VERBATIM_LINE_BREAK);
}

/** An edit inside the range of another is dropped. Insertions at one offset keep their order. */
function applyEdits(text: string, edits: readonly TextEdit[], range: TextRange): string {
  let offset = range.start;
  let result = '';
  for (const edit of edits.toSorted(
    (a, b) => a.start - b.start || Number(a.end > a.start) - Number(b.end > b.start) || b.end - a.end,
  )) {
    if (edit.start < offset) continue;
    result += text.slice(offset, edit.start) + edit.text;
    offset = edit.end;
  }
  return result + text.slice(offset, range.end);
}

/** Collects edits to one file. All other text stays as it is. */
export class FileEditor {
  readonly file: SourceFile;
  readonly style: CodeStyle;
  readonly #edits: TextEdit[] = [];
  readonly #reservedNames = new Set<string>();

  constructor(file: SourceFile) {
    this.file = file;
    this.style = detectCodeStyle(file);
  }

  /** Replaces `range` by a snippet, indented as the line on which `indentAs` starts. */
  replace({ start, end }: TextRange, snippet: string, indentAs: TextRange = { start, end }): void {
    const text = indentSnippet(snippet, this.file.getIndentation(indentAs.start));
    this.#edits.push({ start, end, text: text.replaceAll('\n', this.style.lineEnding) });
  }

  insert(offset: number, snippet: string, indentAs?: TextRange): void {
    this.replace({ start: offset, end: offset }, snippet, indentAs);
  }

  /** Inserts a statement above `node`. */
  insertBefore(node: Node, snippet: string, { isAboveComments = true } = {}): void {
    const offset = isAboveComments ? this.file.getStartWithComments(node) : node.start;
    const startsLine = this.file.getLineStart(offset) + this.file.getIndentation(offset).length === offset;
    this.insert(offset, snippet + (startsLine ? '\n' : `${/[;}]$/.test(snippet) ? '' : ';'} `));
  }

  insertAfter(node: Node, snippet: string): void {
    this.insert(this.file.getEndWithComment(node), `\n${snippet}`, node);
  }

  /** Deletes `range`, with its line if nothing else is on it. */
  delete(range: TextRange): void {
    const { file } = this;
    const lineStart = file.getLineStart(range.start);
    const lineEnd = /^[ \t]*(\r?\n|$)/.exec(file.text.slice(range.end))?.[0].length;
    const ownsLine = lineEnd !== undefined && file.text.slice(lineStart, range.start).trim() === '';
    if (!ownsLine) {
      this.replace(range, '');
      return;
    }
    const end = range.end + lineEnd;
    // Of the empty lines above and below, one is enough.
    const emptyLineAbove = /\n(\r?\n)$/.exec(file.text.slice(Math.max(lineStart - 3, 0), lineStart))?.[1] ?? '';
    const isSurplus = /^(\r?\n|$|[ \t]*\})/.test(file.text.slice(end));
    this.replace({ start: lineStart - (isSurplus ? emptyLineAbove.length : 0), end }, '');
  }

  formatBlock(snippet: string): string {
    return snippet ? `{${indentSnippet(`\n${snippet}`, this.style.indentUnit)}\n}` : '{}';
  }

  /** `preferredName`, with a number if `scope` or another edit of that scope has the name already. */
  reserveName(preferredName: string, scope: Node = this.file.program): string {
    const usedNames = new Set(listNodes(scope).flatMap((node) => (node.type === 'Identifier' ? node.name : [])));
    const getKey = (name: string): string => `${scope.type} ${scope.start} ${name}`;
    let name = preferredName;
    for (let suffix = 2; usedNames.has(name) || this.#reservedNames.has(getKey(name)); suffix++)
      name = preferredName + suffix;
    this.#reservedNames.add(getKey(name));
    return name;
  }

  getEditedText(): string {
    const { text } = this.file;
    return applyEdits(text, this.#edits, { start: 0, end: text.length }).replaceAll(
      VERBATIM_LINE_BREAK,
      this.style.lineEnding,
    );
  }
}
