import { extractSnippet, type FileEditor } from '../../fix/edit/file-editor.js';
import type { SourceFile } from '../../fix/source/source-file.js';
import { appearsPure, isListedStatement } from '../../fix/source/syntax-facts.js';
import {
  containsRange,
  getCalleeName,
  getParent,
  type Identifier,
  listNodes,
  type Node,
} from '../../static-analysis/nodes.js';
import { getDeclaringScope, isReference, isWrite } from '../../static-analysis/scopes.js';

function listDeclarations(file: SourceFile): Identifier[] {
  return listNodes(file.program)
    .filter(isReference)
    .filter((identifier) => getDeclaringScope(identifier));
}

/** The variables that nothing outside their own declaration uses. */
export function listUnusedDeclarations(file: SourceFile): Identifier[] {
  return listDeclarations(file).filter((identifier) =>
    file.scopes.listReferences(identifier).every((reference) => containsRange(getParent(identifier), reference)),
  );
}

/** Deletes one unused import, function or variable whose name is not in `keptNames`. Returns false if there is none. */
export function removeUnusedDeclaration(editor: FileEditor, keptNames: ReadonlySet<string>): boolean {
  return listUnusedDeclarations(editor.file).some(
    (identifier) => !keptNames.has(identifier.name) && removeDeclaration(editor, getParent(identifier), identifier),
  );
}

function removeDeclaration(editor: FileEditor, node: Node, identifier: Node): boolean {
  const { file } = editor;
  const parent = getParent(node);
  const removeStatement = (statement: Node): boolean => {
    if (!isListedStatement(statement) && getParent(statement).type !== 'Program') return false;
    const start = statement.type === 'ImportDeclaration' ? statement.start : file.getStartWithComments(statement);
    editor.delete({ start, end: file.getEndWithComment(statement) });
    return true;
  };
  const removeElement = (elements: readonly Node[]): boolean => {
    const [previous, next] = [elements[elements.indexOf(node) - 1], elements[elements.indexOf(node) + 1]];
    editor.replace(
      next ? { start: node.start, end: next.start } : { start: (previous as Node).end, end: node.end },
      '',
    );
    return true;
  };

  if (parent?.type === 'ImportDeclaration') {
    if (parent.specifiers.length === 1) return removeStatement(parent);
    const named = parent.specifiers.filter(({ type }) => type === 'ImportSpecifier');
    return node.type === 'ImportSpecifier' && named.length > 1 && removeElement(named);
  }
  if (parent?.type === 'ObjectPattern' && getParent(parent).type === 'VariableDeclarator') {
    const isExported = getParent(getParent(getParent(parent))).type === 'ExportNamedDeclaration';
    if (isExported || parent.properties.some(({ type }) => type === 'RestElement')) return false;
    return parent.properties.length > 1
      ? removeElement(parent.properties)
      : removeDeclaration(editor, getParent(parent), parent);
  }
  if (!('id' in node) || node.id !== identifier) return false;
  if (node.type !== 'VariableDeclarator') return node.type.endsWith('Declaration') && removeStatement(node);
  const isInert =
    !node.init || appearsPure(file, node.init) || /^(proxy|define|require$)/.test(getCalleeName(node.init) ?? '');
  return (
    isInert && parent.type === 'VariableDeclaration' && parent.declarations.length === 1 && removeStatement(parent)
  );
}

/**
 * Joins `let x;` with its only assignment, once the branch that held the other one is gone. `isCandidate` selects the
 * names. Returns false if there is none to join.
 */
export function joinDeclarationWithAssignment(editor: FileEditor, isCandidate: (name: string) => boolean): boolean {
  const { file } = editor;
  for (const statement of listNodes(file.program)) {
    const assignment = statement.type === 'ExpressionStatement' ? statement.expression : undefined;
    if (assignment?.type !== 'AssignmentExpression' || assignment.operator !== '=') continue;
    const targets = listNodes(assignment.left).filter(isReference);
    const declarations = targets.map((target) => {
      const declared = file.scopes.findDeclaration(target);
      const declarator = declared && getParent(declared);
      if (!declared || declarator?.type !== 'VariableDeclarator' || declarator.init || !isCandidate(target.name))
        return undefined;
      const declaration = getParent(declarator);
      const [first, ...others] = file.scopes.listReferences(declared);
      const isAlone = declaration.type === 'VariableDeclaration' && declaration.declarations.length === 1;
      const isOnlyWrite = first === target && isWrite(target) && !others.some(isWrite);
      return isAlone && isOnlyWrite && getParent(declaration) === getParent(statement) ? declarator : undefined;
    });
    if (targets.length === 0 || !declarations.every((declarator) => declarator !== undefined)) continue;
    const target = assignment.left.type === 'Identifier' ? (declarations[0] as Node) : assignment.left;
    editor.replace(
      statement,
      `const ${extractSnippet(file, target)} = ${extractSnippet(file, assignment.right)}${editor.style.semicolon}`,
    );
    for (const declarator of declarations) editor.delete(getParent(declarator));
    return true;
  }
  return false;
}

/** The names of the variables that are assigned more than once. */
export function listReassignedNames(file: SourceFile): string[] {
  return listDeclarations(file)
    .filter((identifier) => file.scopes.listReferences(identifier).filter(isWrite).length > 1)
    .map(({ name }) => name);
}
