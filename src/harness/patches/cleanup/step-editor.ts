import type { PatchEntry } from '../../../core/patches/ledger.js';
import { extractSnippet, FileEditor, UnsupportedEditError } from '../../fix/edit/file-editor.js';
import { replaceUnbracedBody } from '../../fix/edit/gate-writer.js';
import { ImportEditor } from '../../fix/edit/import-editor.js';
import { SourceFile } from '../../fix/source/source-file.js';
import { getImportedName } from '../../fix/source/source-tree.js';
import { isListedStatement, isLoop, isStatement } from '../../fix/source/syntax-facts.js';
import {
  findAncestor,
  getCalleeName,
  getParent,
  isFunction,
  listNodes,
  type Node,
  type NodeOfType,
} from '../../static-analysis/nodes.js';
import { isReference } from '../../static-analysis/scopes.js';
import { foldGateValue, GATE_TRUE } from './fold-gate.js';
import {
  joinDeclarationWithAssignment,
  listReassignedNames,
  listUnusedDeclarations,
  removeUnusedDeclaration,
} from './remove-unused.js';

type Call = NodeOfType<'CallExpression'>;

/** A patch's next step in one file: the calls to rewrite, by the source text of their id. */
export interface StepEdit {
  readonly functionName: 'patched' | 'deprecatePatch';
  readonly idTexts: ReadonlySet<string>;
}

/**
 * Finds the calls that a patch's next step rewrites, by file. Throws an `UnsupportedEditError` unless each is a direct
 * call with a constant id, in a file that `getFile` returns.
 */
export function planStepEdits(
  { next, calls }: PatchEntry,
  getFile: (path: string) => SourceFile,
): Map<string, StepEdit> {
  const functionName = next === 'deprecate' ? 'patched' : 'deprecatePatch';
  const edits = new Map<string, StepEdit & { idTexts: Set<string> }>();
  for (const { source, package: owner } of calls.filter(({ call }) => call === functionName)) {
    if (owner || !source) throw new UnsupportedEditError(`the call is in ${owner?.name ?? 'code that has no source'}`);
    const file = getFile(source.file);
    const idTexts = listCalls(file, functionName)
      .filter((call) => file.getLine(call.start) <= source.line && source.line <= file.getLine(call.end))
      .flatMap(({ arguments: [id] }) => (id && isConstantId(file, id) ? file.getText(id) : []));
    if (new Set(idTexts).size !== 1) {
      throw new UnsupportedEditError(
        `${source.file}:${source.line} is not one direct call of ${functionName} with a constant id`,
      );
    }
    edits.getOrInsert(source.file, { functionName, idTexts: new Set() }).idTexts.add(idTexts[0] as string);
  }
  return edits;
}

function isConstantId(file: SourceFile, id: Node): boolean {
  return listNodes(id).every((node) => {
    const declared = isReference(node) ? file.scopes.findDeclaration(node) : undefined;
    return declared ? file.isTopLevel(declared) : /^(Literal|Template|Identifier|MemberExpression)/.test(node.type);
  });
}

function listCalls(file: SourceFile, functionName: string): Call[] {
  return listNodes(file.program).filter((node): node is Call => {
    if (node.type !== 'CallExpression') return false;
    const declared = node.callee.type === 'Identifier' ? file.scopes.findDeclaration(node.callee) : undefined;
    return ((declared && getImportedName(declared)?.imported) ?? getCalleeName(node)) === functionName;
  });
}

/** The file with the step taken: `patched()` becomes `deprecatePatch()` and the old branch goes, or the call goes. */
export function applyStepEdit(original: SourceFile, { functionName, idTexts }: StepEdit): SourceFile {
  let file = original;
  // One rewrite can enclose the next, so the file is parsed again after each.
  const repeat = (rewrite: (editor: FileEditor) => boolean): void => {
    for (let editor = new FileEditor(file); rewrite(editor); editor = new FileEditor(file)) {
      try {
        file = new SourceFile(file.path, editor.getEditedText());
      } catch (cause) {
        throw new UnsupportedEditError(`the edited ${file.path} does not parse`, { cause });
      }
    }
  };
  repeat((editor) => {
    if (foldGateValue(editor)) return true;
    const call = listCalls(file, functionName).find(({ arguments: [id] }) => id && idTexts.has(file.getText(id)));
    if (call) (functionName === 'patched' ? deprecateCall : removeCall)(editor, call);
    return call !== undefined;
  });
  const reassignedNames = new Set(listReassignedNames(original));
  repeat((editor) => joinDeclarationWithAssignment(editor, (name) => reassignedNames.has(name)));
  const alreadyUnusedNames = new Set(listUnusedDeclarations(original).map(({ name }) => name));
  repeat((editor) => removeUnusedDeclaration(editor, alreadyUnusedNames));
  return file;
}

/** Calls `deprecatePatch` just before the statement, and leaves the gate's value to be folded. */
function deprecateCall(editor: FileEditor, call: Call): void {
  const { file, style } = editor;
  const callee =
    call.callee.type === 'MemberExpression'
      ? `${file.getText(call.callee.object)}.deprecatePatch`
      : new ImportEditor(editor).ensureImport({
          specifier: '@temporalio/workflow',
          imported: 'deprecatePatch',
          isType: false,
        });
  const deprecation = `${callee}(${call.arguments.map((argument) => extractSnippet(file, argument)).join(', ')})${style.semicolon}`;
  const isBody = (node: Node): boolean => {
    const parent = getParent(node);
    if (parent.type === 'IfStatement') return parent.test !== node;
    return (isFunction(parent) || isLoop(parent)) && (parent as { body: Node }).body === node;
  };
  const isAnchor = (node: Node): boolean => node.type !== 'Program' && (isListedStatement(node) || isBody(node));
  const anchor = isAnchor(call) ? call : findAncestor(call, isAnchor);
  if (!anchor) throw new UnsupportedEditError(`${file.path}:${file.getLine(call.start)} is outside a function`);
  if (isListedStatement(anchor)) {
    editor.insertBefore(anchor, deprecation, { isAboveComments: false });
    editor.replace(call, GATE_TRUE);
    return;
  }
  const code = extractSnippet(file, anchor, [{ start: call.start, end: call.end, text: GATE_TRUE }]);
  replaceUnbracedBody(
    editor,
    anchor,
    `${deprecation}\n${isStatement(anchor) ? code : `return ${code}${style.semicolon}`}`,
  );
}

function removeCall(editor: FileEditor, call: Call): void {
  const { file } = editor;
  const statement = getParent(call);
  if (statement.type !== 'ExpressionStatement' || !isListedStatement(statement)) {
    throw new UnsupportedEditError(`the call at ${file.path}:${file.getLine(call.start)} is no statement of a block`);
  }
  editor.delete({ start: statement.start, end: file.getEndWithComment(statement) });
}
