import { getParent, isFunction, type Node, type NodeOfType } from '../../static-analysis/nodes.js';
import type { AstComparer } from '../diff/ast-comparison.js';
import type { HunkChange } from '../diff/change.js';
import { getHunkRange, type StatementHunk } from '../diff/hunk.js';
import type { SourceFile } from '../source/source-file.js';
import { isStatement, listDeclaredIdentifiers, toStatementList } from '../source/syntax-facts.js';
import { extractSnippet, type FileEditor, isSingleLine, type TextEdit } from './file-editor.js';

export interface GateContext {
  readonly editor: FileEditor;
  readonly comparer: AstComparer;
  /** Prints nodes of the baseline for the current file. */
  printOldNodes(nodes: readonly Node[], extraEdits?: readonly TextEdit[]): string;
}

/** Replaces `node` by `gate ? node : oldCode`. */
export function writeExpressionGate(editor: FileEditor, node: Node, gate: string, oldCode: string): void {
  const { file, style } = editor;
  const parent = getParent(node);
  const newCode = parenthesize(extractSnippet(file, node), node.type === 'SequenceExpression');
  const isLong =
    node.start - file.getLineStart(node.start) + gate.length + newCode.length + oldCode.length > style.lineWidth;
  const separator = isLong && isSingleLine(newCode + oldCode) ? `\n${style.indentUnit}` : ' ';
  const isOperand = /^(Binary|Logical|Unary|Await|Member|TS\w+)Expression$/.test(parent.type) && !isComputedKey(node);
  const isCalleeOrTest =
    ('callee' in parent && parent.callee === node) || (parent.type === 'ConditionalExpression' && parent.test === node);
  const hasParentheses =
    /\(\s*$/.test(file.text.slice(parent.start, node.start)) && /^\s*\)/.test(file.text.slice(node.end, parent.end));
  const code = [gate, `? ${newCode}`, `: ${oldCode}`].join(separator);
  replaceExpression(editor, node, parenthesize(code, (isOperand || isCalleeOrTest) && !hasParentheses));
}

function isComputedKey(node: Node): boolean {
  const parent = getParent(node);
  return parent.type === 'MemberExpression' && parent.property === node;
}

/** Replaces an expression, also where it is a shorthand property. */
export function replaceExpression(editor: FileEditor, node: Node, code: string): void {
  const parent = getParent(node);
  editor.replace(node, parent.type === 'Property' && parent.shorthand ? `${editor.file.getText(node)}: ${code}` : code);
}

function parenthesize(code: string, isNeeded: boolean): string {
  return isNeeded ? `(${code})` : code;
}

/** Writes a hunk's two versions behind `gate`. With no gate, the baseline's version replaces the current one. */
export function writeHunk(context: GateContext, { hunk, oldFile }: HunkChange, gate: string | undefined): void {
  const { editor } = context;
  if (hunk.kind === 'expression') {
    const oldCode = parenthesize(context.printOldNodes(hunk.oldNodes), hunk.oldNodes[0].type === 'SequenceExpression');
    if (gate) writeExpressionGate(editor, hunk.newNodes[0], gate, oldCode);
    else editor.replace(hunk.newNodes[0], oldCode);
  } else if (!gate) placeStatements(editor, hunk, printOldStatements(context, hunk));
  else if (!writeConditionGate(context, hunk, gate))
    placeStatements(editor, hunk, formatStatementGate(context, hunk, oldFile, gate));
}

/** An arrow function's body becomes a `return` statement. */
function toStatementCode(code: string, nodes: readonly Node[], semicolon: string): string {
  return nodes[0] && !isStatement(nodes[0]) ? `return ${code}${semicolon}` : code;
}

function printOldStatements(context: GateContext, { oldNodes }: StatementHunk, edits?: readonly TextEdit[]): string {
  return toStatementCode(context.printOldNodes(oldNodes, edits), oldNodes, context.editor.style.semicolon);
}

function getPlainIf(nodes: readonly Node[]): NodeOfType<'IfStatement'> | undefined {
  const [only, ...others] = nodes;
  return only?.type === 'IfStatement' && !only.alternate && others.length === 0 ? only : undefined;
}

function needsParenthesesIn(operator: '&&' | '||', operand: Node): boolean {
  if (operand.type === 'LogicalExpression')
    return operand.operator === '??' || (operand.operator === '||' && operator === '&&');
  return /^(Conditional|Assignment|Sequence|Yield)Expression$/.test(operand.type);
}

/** Where an `if` statement was added or removed, whole or around other code, the gate joins its condition. */
function writeConditionGate(context: GateContext, hunk: StatementHunk, gate: string): boolean {
  const { editor, comparer } = context;
  const { oldNodes, newNodes } = hunk;
  const [oldIf, newIf] = [getPlainIf(oldNodes), getPlainIf(newNodes)];
  const isSameList = (a: readonly Node[], b: readonly Node[]): boolean =>
    a.length === b.length && a.every((node, index) => comparer.isEqual(node, b[index] as Node));
  const prependOperand = (code: string, operand: string, operator: '&&' | '||', test: Node): string =>
    `${operand} ${operator} ${parenthesize(code, needsParenthesesIn(operator, test))}`;

  if (newIf && (oldNodes.length === 0 || isSameList(oldNodes, toStatementList(newIf.consequent)))) {
    const { test } = newIf;
    const code = extractSnippet(editor.file, test);
    editor.replace(
      test,
      oldNodes.length === 0 ? prependOperand(code, gate, '&&', test) : prependOperand(code, `!${gate}`, '||', test),
    );
    return true;
  }
  if (oldIf && (newNodes.length === 0 || isSameList(toStatementList(oldIf.consequent), newNodes))) {
    const { test } = oldIf;
    const code = context.printOldNodes([test]);
    const text =
      newNodes.length === 0 ? prependOperand(code, `!${gate}`, '&&', test) : prependOperand(code, gate, '||', test);
    placeStatements(editor, hunk, context.printOldNodes(oldNodes, [{ start: test.start, end: test.end, text }]));
    return true;
  }
  return false;
}

function formatStatementGate(context: GateContext, hunk: StatementHunk, oldFile: SourceFile, gate: string): string {
  const { editor } = context;
  const { file, style } = editor;
  const { oldNodes, newNodes } = hunk;
  const { declaration, oldEdits, newEdits } = hoistDeclarations(context, hunk, oldFile);
  const oldCode = printOldStatements(context, hunk, oldEdits);
  const newSnippet = newNodes.length > 0 ? extractSnippet(file, getReplacedRange(file, hunk), newEdits) : '';
  const newCode = toStatementCode(newSnippet, newNodes, style.semicolon);
  if (oldCode && newCode)
    return `${declaration}if (${gate}) ${editor.formatBlock(newCode)} else ${editor.formatBlock(oldCode)}`;

  const [head, body, nodes] = newCode ? [`if (${gate})`, newCode, newNodes] : [`if (!${gate})`, oldCode, oldNodes];
  const width = file.getIndentation(getHunkRange(hunk).start).length + head.length + body.length + 1;
  const isSimple =
    nodes.length === 1 && /^(Expression|Return|Throw|Break|Continue)Statement$/.test(nodes[0]?.type ?? '');
  const fitsLine = isSimple && isSingleLine(body) && width <= style.lineWidth && !style.requiresBraces;
  return `${declaration}${head} ${fitsLine ? body : editor.formatBlock(body)}`;
}

function getReplacedRange(file: SourceFile, hunk: StatementHunk): { start: number; end: number } {
  const range = getHunkRange(hunk);
  return isStatement(hunk.newNodes[0] as Node) ? { ...range, end: file.getEndWithComment(range) } : range;
}

/** A variable that both versions declare and later code reads moves above the gate, and each version assigns it. */
function hoistDeclarations(
  { editor, comparer, printOldNodes }: GateContext,
  hunk: StatementHunk,
  oldFile: SourceFile,
): { declaration: string; oldEdits: TextEdit[]; newEdits: TextEdit[] } {
  const { file, style } = editor;
  const { end } = getHunkRange(hunk);
  const declarations = [...hunk.newNodes, ...hunk.oldNodes].filter((node) => node.type === 'VariableDeclaration');
  const listNames = (node: Node): string[] =>
    listDeclaredIdentifiers(node).map((identifier) => comparer.getCurrentName(identifier));
  const hoistedNames = new Set(
    hunk.newNodes
      .flatMap(listDeclaredIdentifiers)
      .filter((identifier) => file.scopes.listReferences(identifier).some(({ start }) => start >= end))
      .map(({ name }) => name),
  );
  const isHoisted = (node: Node): boolean => listNames(node).some((name) => hoistedNames.has(name));
  // A pattern is assigned as a whole, so its other names move too. The set grows while it is iterated.
  for (const _ of hoistedNames)
    for (const name of declarations.filter(isHoisted).flatMap(listNames)) hoistedNames.add(name);
  if (hoistedNames.size === 0) return { declaration: '', oldEdits: [], newEdits: [] };

  const typeAnnotations = new Map<string, string>();
  const toAssignments = (nodes: readonly Node[], source: SourceFile, print: (node: Node) => string): TextEdit[] =>
    declarations
      .filter((node) => nodes.includes(node) && isHoisted(node))
      .map((node) => {
        const assignments = node.declarations.map(({ id, init }) => {
          const annotation = id.typeAnnotation ? source.getText(id.typeAnnotation) : '';
          const target =
            id.type === 'Identifier'
              ? comparer.getCurrentName(id)
              : print(id)
                  .slice(0, annotation ? -annotation.length : undefined)
                  .trimEnd();
          if (source === file && id.type === 'Identifier') typeAnnotations.set(id.name, annotation);
          const assignment = parenthesize(
            `${target} = ${init ? print(init) : 'undefined'}`,
            id.type === 'ObjectPattern',
          );
          return `${!style.semicolon && id.type !== 'Identifier' ? ';' : ''}${assignment}${style.semicolon}`;
        });
        return { start: node.start, end: node.end, text: assignments.join('\n') };
      });
  const newEdits = toAssignments(hunk.newNodes, file, (node) => extractSnippet(file, node));
  const oldEdits = toAssignments(hunk.oldNodes, oldFile, (node) => printOldNodes([node]));
  const lines = [...hoistedNames].map((name) => `let ${name}${typeAnnotations.get(name) ?? ''}${style.semicolon}\n`);
  return { declaration: lines.join(''), oldEdits, newEdits };
}

/** Puts `code` where the hunk's current statements are, or were. */
function placeStatements(editor: FileEditor, hunk: StatementHunk, code: string): void {
  const { file } = editor;
  const { container, previous, next, newNodes } = hunk;
  const parent = getParent(container);
  if (hunk.isMissingElse) {
    const hasBraces = (container as NodeOfType<'IfStatement'>).consequent.type === 'BlockStatement';
    const body = code.startsWith('if ') && !/\n(?![\s}])/.test(code) ? code : editor.formatBlock(code);
    editor.insert(
      hasBraces ? container.end : file.getEndWithComment(container),
      `${hasBraces ? ' ' : '\n'}else ${body}`,
      container,
    );
  } else if (container.type !== 'BlockStatement' && container.type !== 'SwitchCase') {
    replaceUnbracedBody(editor, container, code, isFunction(parent) ? container : getReplacedRange(file, hunk));
  } else if (newNodes.length > 0) {
    if (code) editor.replace(getReplacedRange(file, hunk), code);
    else editor.delete(getReplacedRange(file, hunk));
  } else if (previous) editor.insertAfter(previous, code);
  else if (next) editor.insertBefore(next, code);
  else if (container.type === 'SwitchCase') editor.insert(container.end, ` ${editor.formatBlock(code)}`, container);
  else {
    const comments = extractSnippet(file, container).slice(1, -1).trim();
    editor.replace(container, editor.formatBlock(comments ? `${comments}\n${code}` : code));
  }
}

/** Replaces the body of an arrow function, a loop or a branch that has no braces by a block. */
export function replaceUnbracedBody(
  editor: FileEditor,
  body: Node,
  code: string,
  range = { start: body.start, end: body.end },
): void {
  const { text } = editor.file;
  const owner = getParent(body);
  // An arrow function's body may stand in parentheses, or on a line of its own.
  const opening = isFunction(owner) ? /[\s(]*$/ : /\s*$/;
  const start = range.start - (opening.exec(text.slice(owner.start, range.start))?.[0].length ?? 0);
  editor.replace({ start, end: isFunction(owner) ? owner.end : range.end }, ` ${editor.formatBlock(code)}`, {
    start,
    end: start,
  });
}
