import { extractSnippet, type FileEditor } from '../../fix/edit/file-editor.js';
import { replaceExpression } from '../../fix/edit/gate-writer.js';
import {
  appearsPure,
  isListedStatement,
  listDeclaredIdentifiers,
  toStatementList,
} from '../../fix/source/syntax-facts.js';
import {
  containsRange,
  getParent,
  type Identifier,
  listNodes,
  type Node,
  type NodeOfType,
} from '../../static-analysis/nodes.js';

/** Stand for a gate's value while it is folded, so that the user's own `true` and `false` are left alone. */
export const GATE_TRUE = '__replayCheckGateTrue';
const GATE_FALSE = '__replayCheckGateFalse';

/** Simplifies the code around one gate value. Returns false if the file has none left. */
export function foldGateValue(editor: FileEditor): boolean {
  const { file } = editor;
  const node = listNodes(file.program).find(
    (candidate) => candidate.type === 'Identifier' && [GATE_TRUE, GATE_FALSE].includes(candidate.name),
  ) as Identifier | undefined;
  if (!node) return false;
  const value = node.name === GATE_TRUE;
  const parent = getParent(node);

  if (parent.type === 'UnaryExpression' && parent.operator === '!')
    editor.replace(parent, value ? GATE_FALSE : GATE_TRUE);
  else if (parent.type === 'ConditionalExpression' && parent.test === node) {
    replaceByOperand(editor, parent, value ? parent.consequent : parent.alternate);
  } else if (parent.type === 'IfStatement') foldIfStatement(editor, parent, value);
  else if (parent.type === 'ExpressionStatement' && isListedStatement(parent)) editor.delete(parent);
  else if (!foldLogicalExpression(editor, node, value) && !inlineConstant(editor, node))
    editor.replace(node, String(value));
  return true;
}

function isCondition(node: Node): boolean {
  const parent = getParent(node);
  if (parent.type === 'LogicalExpression') return isCondition(parent);
  return ('test' in parent && parent.test === node) || (parent.type === 'UnaryExpression' && parent.operator === '!');
}

function foldLogicalExpression(editor: FileEditor, node: Node, value: boolean): boolean {
  const parent = getParent(node);
  if (parent.type !== 'LogicalExpression' || parent.operator === '??') return false;
  const decidesResult = value === (parent.operator === '||');
  if (parent.left === node) replaceByOperand(editor, parent, decidesResult ? node : parent.right);
  else if (!isCondition(parent) || (decidesResult && !appearsPure(editor.file, parent.left))) return false;
  else replaceByOperand(editor, parent, decidesResult ? node : parent.left);
  return true;
}

/** Replaces `expression` by one of its operands, with parentheses only where they are needed. */
function replaceByOperand(editor: FileEditor, expression: Node, operand: Node): void {
  const { text } = editor.file;
  const parent = getParent(expression);
  const code = extractSnippet(editor.file, operand);
  const isOperand = /^(Binary|Logical|Unary|Await|Member|TS\w+)Expression$/.test(parent.type);
  const isPrimary = /^(Literal|TemplateLiteral|Identifier|(Call|Member|Array)Expression)$/.test(operand.type);
  const opening = /\(\s*$/.exec(text.slice(parent.start, expression.start))?.[0];
  const closing = /^\s*\)/.exec(text.slice(expression.end, parent.end))?.[0];
  if (opening && closing) {
    const isRedundant =
      (isOperand || parent.type === 'ArrowFunctionExpression') && isPrimary && parent.type !== 'MemberExpression';
    const range = { start: expression.start - opening.length, end: expression.end + closing.length };
    if (isRedundant) editor.replace(range, code);
    else editor.replace(expression, operand.type === 'SequenceExpression' ? `(${code})` : code);
    return;
  }
  const wasParenthesized = /\(\s*$/.test(text.slice(expression.start, operand.start));
  const startsBlock =
    operand.type === 'ObjectExpression' && /^(ArrowFunctionExpression|ExpressionStatement)$/.test(parent.type);
  const needsParentheses =
    (wasParenthesized && (isOperand || operand.type === 'SequenceExpression') && !isPrimary) || startsBlock;
  editor.replace(expression, needsParentheses ? `(${code})` : code);
}

/** For `const isPatched = <gate value>`, puts the value in place of each use. */
function inlineConstant(editor: FileEditor, node: Identifier): boolean {
  const declarator = getParent(node);
  const statement = getParent(declarator);
  if (declarator.type !== 'VariableDeclarator' || declarator.id.type !== 'Identifier') return false;
  if (statement.type !== 'VariableDeclaration' || statement.kind !== 'const') return false;
  if (statement.declarations.length > 1 || !isListedStatement(statement)) return false;
  for (const reference of editor.file.scopes.listReferences(declarator.id))
    replaceExpression(editor, reference, node.name);
  editor.delete(statement);
  return true;
}

function foldIfStatement(editor: FileEditor, statement: NodeOfType<'IfStatement'>, value: boolean): void {
  const { file } = editor;
  const branch = value ? statement.consequent : statement.alternate;
  const container = getParent(statement);
  if (!isListedStatement(statement)) {
    const isElseBranch = container.type === 'IfStatement' && container.alternate === statement;
    if (!branch && isElseBranch) editor.replace({ start: container.consequent.end, end: statement.end }, '');
    else editor.replace(statement, branch ? extractSnippet(file, branch) : '{}');
    return;
  }
  const statements = toStatementList(branch);
  if (!branch || statements.length === 0) {
    editor.delete({ start: statement.start, end: file.getEndWithComment(statement) });
    return;
  }

  const siblings: Node[] = container.type === 'SwitchCase' ? container.consequent : toStatementList(container);
  const exits = /^(Return|Throw|Break|Continue)Statement$/.test(statements.at(-1)?.type ?? '');
  const unreachable = siblings.filter(
    ({ start, type }) => exits && start >= statement.end && !/^(Function|TS)/.test(type),
  );
  for (const sibling of unreachable)
    editor.delete({ start: file.getStartWithComments(sibling), end: file.getEndWithComment(sibling) });

  const declaredNames = new Set(statements.flatMap(listDeclaredIdentifiers).map(({ name }) => name));
  const scope = /Function/.test(getParent(container).type) ? getParent(container) : container;
  const hasConflict = listNodes(scope).some(
    (node) =>
      node.type === 'Identifier' &&
      declaredNames.has(node.name) &&
      ![statement, ...unreachable].some((removed) => containsRange(removed, node)),
  );
  if (branch.type !== 'BlockStatement' || hasConflict) {
    editor.replace(statement, extractSnippet(file, branch));
    return;
  }
  const content = file.text.slice(branch.start + 1, branch.end - 1);
  const range = {
    start: branch.end - 1 - content.trimStart().length,
    end: branch.start + 1 + content.trimEnd().length,
  };
  const endsInComment = file.comments.some(({ type, end }) => type === 'Line' && end === range.end);
  const isLastOnLine = /^[ \t]*(\r?\n|$)/.test(file.text.slice(statement.end));
  editor.replace(statement, extractSnippet(file, range) + (endsInComment && !isLastOnLine ? '\n' : ''));
}
