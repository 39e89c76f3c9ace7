import { containsRange, type FunctionNode, getParent, isFunction, type Node } from '../../static-analysis/nodes.js';
import type {
  Change,
  ConstantChange,
  FixPlan,
  FunctionCopy,
  HandlerRename,
  HunkChange,
  WorkflowRename,
} from '../diff/change.js';
import { getHunkRange } from '../diff/hunk.js';
import { getDeclaredValue, isConstant, type TreeComparison } from '../diff/tree-comparison.js';
import { SourceFile } from '../source/source-file.js';
import { type Binding, getModuleExportName } from '../source/source-tree.js';
import { isListedStatement } from '../source/syntax-facts.js';
import { formatString } from './code-style.js';
import { extractSnippet, FileEditor, isSingleLine, UnsupportedEditError } from './file-editor.js';
import { controlsRepetition, findGateReadPosition, findOutermostFunction, mayRepeat } from './gate-placement.js';
import { replaceExpression, replaceUnbracedBody, writeExpressionGate, writeHunk } from './gate-writer.js';
import { ImportEditor } from './import-editor.js';
import { OldCodePrinter, type PrintTarget } from './old-code-printer.js';
import { splitWords } from './patch-id.js';

interface FileTools {
  readonly editor: FileEditor;
  readonly imports: ImportEditor;
  readonly printer: OldCodePrinter;
}

type GatedChange = HunkChange | ConstantChange;

/** The text of each file that `plans` edit, by path. Throws an `UnsupportedEditError` if they can't be written. */
export function writePlans(comparison: TreeComparison, plans: readonly FixPlan[]): Map<string, string> {
  const toolsByFile = new Map<SourceFile, FileTools>();
  const getTools = (file: SourceFile): FileTools =>
    toolsByFile.getOrInsertComputed(file, () => {
      const editor = new FileEditor(file);
      const imports = new ImportEditor(editor);
      return { editor, imports, printer: new OldCodePrinter(comparison, editor, imports) };
    });
  for (const plan of plans) new PlanWriter(comparison, plan, getTools).write();
  return new Map(
    toolsByFile.entries().map(([{ path }, { editor }]) => {
      const text = editor.getEditedText();
      try {
        new SourceFile(path, text);
      } catch (cause) {
        throw new UnsupportedEditError(`the edited ${path} does not parse`, { cause });
      }
      return [path, text];
    }),
  );
}

/** The nodes at which a change's gate is evaluated. */
export function listGateNodes(change: GatedChange): readonly Node[] {
  if (change.kind === 'constant') return change.reads;
  const { hunk } = change;
  return [
    hunk.kind === 'expression' ? hunk.newNodes[0] : (hunk.newNodes[0] ?? hunk.previous ?? hunk.next ?? hunk.container),
  ];
}

class PlanWriter {
  readonly #comparison: TreeComparison;
  readonly #plan: FixPlan;
  readonly #getTools: (file: SourceFile) => FileTools;

  constructor(comparison: TreeComparison, plan: FixPlan, getTools: (file: SourceFile) => FileTools) {
    this.#comparison = comparison;
    this.#plan = plan;
    this.#getTools = getTools;
  }

  write(): void {
    const gatedChanges: GatedChange[] = [];
    for (const change of this.#plan.changes) {
      if (change.kind === 'handler-rename') this.#writeHandlerAlias(change);
      else if (change.kind === 'workflow-rename') this.#writeWorkflowAlias(change);
      else if (change.kind === 'function-copy') this.#writeFunctionCopy(change);
      else if (change.kind === 'hunk' && change.isRevertible && this.#plan.revert) this.#writeHunk(change, undefined);
      else gatedChanges.push(...this.#splitConstantChange(change));
    }
    const byFunction = Map.groupBy(gatedChanges, (change) => {
      const [node] = listGateNodes(change) as [Node];
      return findOutermostFunction(node);
    });
    for (const changes of byFunction.values()) this.#writeGates(changes);
  }

  /** One change for each function that reads the constant, without the reads that only new runs get to. */
  #splitConstantChange(change: GatedChange): GatedChange[] {
    if (change.kind !== 'constant') return [change];
    const isGated = (read: Node): boolean =>
      this.#plan.changes.some(
        (other) =>
          other.kind === 'hunk' &&
          other.declaration === change.declaration &&
          containsRange(getHunkRange(other.hunk), read),
      );
    const readsByFunction = Map.groupBy(
      change.reads.filter((read) => !isGated(read)),
      findOutermostFunction,
    );
    return [...readsByFunction.values()].map((reads) => ({ ...change, reads }));
  }

  #formatPatchedCall(file: SourceFile): string {
    const { editor, imports } = this.#getTools(file);
    const callee = imports.ensureImport({ specifier: '@temporalio/workflow', imported: 'patched', isType: false });
    return `${callee}(${formatString(this.#plan.patchId, editor.style)})`;
  }

  /** Old code sees the old value of each constant that the plan gates. */
  #getPrintTarget({ declaration }: Change): PrintTarget {
    const gatesConstants = this.#plan.changes.some(({ kind }) => kind === 'constant');
    return {
      declaration,
      needsOldVersion: (binding) => gatesConstants && this.#comparison.hasChanged(binding, isConstant),
    };
  }

  /** Writes the gates of one function. */
  #writeGates(changes: readonly GatedChange[]): void {
    const [first] = changes as [GatedChange];
    const { editor } = this.#getTools(first.declaration.file);
    const nodes = changes.flatMap(listGateNodes);
    let gate = this.#formatPatchedCall(editor.file);
    // `patched()` can turn from false to true when a run leaves replay, so uses that must agree share one read.
    const needsOneRead = this.#plan.readOnce || nodes.length > 1 || nodes.some(controlsRepetition);
    const position = needsOneRead || overflowsLine(editor, first, gate) ? findGateReadPosition(nodes) : undefined;
    if (position) {
      const scope = findOutermostFunction(position);
      const declare = (preferredName: string, value: string): string => {
        const name = editor.reserveName(preferredName, scope);
        editor.insertBefore(position, `const ${name} = ${value}${editor.style.semicolon}`);
        return name;
      };
      if (changes.length === 1 && first.kind === 'constant') {
        const newCode = extractSnippet(editor.file, first.reads[0] as Node);
        const name = declare(toVariableName(newCode), `${gate} ? ${newCode} : ${this.#printOldConstant(first)}`);
        for (const read of first.reads) replaceExpression(editor, read, name);
        return;
      }
      gate = declare('isPatched', gate);
    }
    for (const change of changes) {
      if (change.kind === 'hunk') this.#writeHunk(change, gate);
      else for (const read of change.reads) writeExpressionGate(editor, read, gate, this.#printOldConstant(change));
    }
  }

  #printOldConstant(change: ConstantChange): string {
    const { printer } = this.#getTools(change.declaration.file);
    const { oldBinding, oldProperty } = change;
    const target = this.#getPrintTarget(change);
    if (oldProperty) return printer.printNodes(oldBinding.declaration.file, [oldProperty], target);
    return printer.printOldValue(oldBinding, target).replace(/^\((.*)\)$/, '$1');
  }

  #writeHunk(change: HunkChange, gate: string | undefined): void {
    const { editor, printer } = this.#getTools(change.declaration.file);
    const target = this.#getPrintTarget(change);
    writeHunk(
      {
        editor,
        comparer: this.#comparison.comparer,
        printOldNodes: (nodes, edits) => printer.printNodes(change.oldFile, nodes, target, edits),
      },
      change,
      gate,
    );
  }

  /** Sets the handler under its old name too. */
  #writeHandlerAlias({ declaration, setHandlerCall, oldDefinition, oldFile }: HandlerRename): void {
    const { editor, printer } = this.#getTools(declaration.file);
    const { file, style } = editor;
    const statement = getParent(setHandlerCall);
    const [definition, handler] = setHandlerCall.arguments;
    if (!isListedStatement(statement) || !definition || !handler) {
      throw new UnsupportedEditError('the setHandler call is no statement of its own');
    }
    const needsOldVersion = (binding: Binding): boolean => this.#comparison.hasChanged(binding, isConstant);
    const oldCode = printer.printNodes(oldFile, [oldDefinition], { declaration, needsOldVersion });
    const comment = '// Runs in flight, and their clients, may still use the former name.';
    const handlerCode = extractSnippet(file, { start: handler.start, end: setHandlerCall.end });
    if (isSingleLine(handlerCode) || !isFunction(handler)) {
      editor.insertAfter(
        statement,
        `${comment}\n${extractSnippet(file, statement, [{ ...toRange(definition), text: oldCode }])}`,
      );
      return;
    }
    // One function serves both names. The type of `setHandler`'s second parameter would be lost in a variable.
    const name = editor.reserveName('definition', declaration.node);
    const body = extractSnippet(file, statement, [{ ...toRange(definition), text: name }]);
    const list = `[${extractSnippet(file, definition)}, ${oldCode}]`;
    const hasOtherEdits = this.#plan.changes.some(
      (other) =>
        other.kind !== 'handler-rename' &&
        other.declaration === declaration &&
        (other.kind === 'hunk' || other.kind === 'constant') &&
        listGateNodes(other).some((node) => containsRange(statement, node)),
    );
    if (hasOtherEdits) {
      editor.insertBefore(statement, comment);
      editor.insert(statement.start, `for (const ${name} of ${list})\n${style.indentUnit}`);
      editor.replace(definition, name);
    } else editor.replace(statement, `${comment}\nfor (const ${name} of ${list}) ${editor.formatBlock(body)}`);
  }

  /** Exports the workflow under its old name too, beside the export through which the workflows module has it. */
  #writeWorkflowAlias({ declaration, oldName, newName }: WorkflowRename): void {
    const { newTree } = this.#comparison;
    const entry = newTree.getFile(newTree.entryPath) as SourceFile;
    const comment = '// Runs in flight still have the former workflow type.';
    for (const statement of entry.program.body) {
      if (statement.type !== 'ExportNamedDeclaration') continue;
      const specifier = statement.specifiers.find(
        ({ exported }) => newTree.findExport(entry, getModuleExportName(exported))?.declaration === declaration,
      );
      if (!specifier) continue;
      const { editor } = this.#getTools(entry);
      const source = statement.source ? ` from ${entry.getText(statement.source)}` : '';
      editor.insertAfter(
        statement,
        `${comment}\nexport { ${entry.getText(specifier.local)} as ${oldName} }${source}${editor.style.semicolon}`,
      );
      return;
    }
    const { editor } = this.#getTools(declaration.file);
    const code =
      declaration.statement.type === 'ExpressionStatement'
        ? `exports.${oldName} = exports.${newName}`
        : `export { ${newName} as ${oldName} }`;
    editor.insertAfter(declaration.statement, `\n${comment}\n${code}${editor.style.semicolon}`);
  }

  /** Hands runs without the marker to a copy of the baseline's workflow, and of all that has changed under it. */
  #writeFunctionCopy({ declaration, oldBinding }: FunctionCopy): void {
    const { editor, printer } = this.#getTools(declaration.file);
    const { file, style } = editor;
    const [oldFunction, newFunction] = [getDeclaredValue(oldBinding.declaration), getDeclaredValue(declaration)] as [
      Node,
      FunctionNode,
    ];
    const needsOldVersion = (binding: Binding): boolean => this.#comparison.hasChanged(binding, () => true);
    const name = printer.printOldValue(oldBinding, { declaration, needsOldVersion });

    const parameters = newFunction.params
      .slice(0, isFunction(oldFunction) ? oldFunction.params.length : undefined)
      .map(getArgumentCode);
    const canForward =
      parameters.every(Boolean) && (!isFunction(oldFunction) || parameters.length === oldFunction.params.length);
    if (!canForward && newFunction.type === 'ArrowFunctionExpression') {
      throw new UnsupportedEditError("the arrow function's parameters can't be passed on");
    }
    const allArguments = /\.[cm]?tsx?$/.test(file.path)
      ? `...(arguments as unknown as Parameters<typeof ${name}>)`
      : '...arguments';
    const call = `return ${name}(${canForward ? parameters.join(', ') : allArguments})${style.semicolon}`;
    const code = `if (!${this.#formatPatchedCall(file)}) ${style.requiresBraces ? editor.formatBlock(call) : call}`;
    const body = newFunction.body as Node;
    if (body.type !== 'BlockStatement')
      replaceUnbracedBody(editor, body, `${code}\nreturn ${extractSnippet(file, body)}${style.semicolon}`);
    else if (body.body[0]) editor.insertBefore(body.body[0], code);
    else editor.replace(body, editor.formatBlock(code));
  }
}

/** Whether a gate inside an expression or a condition would make its line too long. */
function overflowsLine({ file, style }: FileEditor, change: GatedChange, gate: string): boolean {
  const [node] = listGateNodes(change) as [Node];
  const isCondition = change.kind === 'hunk' && change.hunk.newNodes.length === 1 && node.type === 'IfStatement';
  if (change.kind === 'hunk' && change.hunk.kind === 'statements' && !isCondition) return false;
  const [oldNode] = change.kind === 'hunk' && !isCondition ? change.hunk.oldNodes : [];
  const [line = ''] = file.text.slice(file.getLineStart(node.start)).split('\n', 1);
  return !mayRepeat(node) && line.length + gate.length + (oldNode ? oldNode.end - oldNode.start : 0) > style.lineWidth;
}

function toRange({ start, end }: Node): { start: number; end: number } {
  return { start, end };
}

/** The code that passes a parameter on. Undefined for a destructured one. */
function getArgumentCode(parameter: Node): string | undefined {
  if (parameter.type === 'AssignmentPattern') return getArgumentCode(parameter.left);
  if (parameter.type === 'RestElement')
    return parameter.argument.type === 'Identifier' ? `...${parameter.argument.name}` : undefined;
  return parameter.type === 'Identifier' ? parameter.name : undefined;
}

/** `maxAttempts` for `MAX_ATTEMPTS`, and `effectiveLimit` for `limit`. */
function toVariableName(code: string): string {
  const toCamelCase = (text: string): string =>
    splitWords(text)
      .map((word, index) => (index > 0 ? word[0]?.toUpperCase() + word.slice(1) : word))
      .join('');
  const name = toCamelCase(code);
  return name === code ||
    /^(default|case|class|new|delete|switch|enum|package|public|private|static|interface)$/.test(name)
    ? toCamelCase(`effective ${code}`)
    : name;
}
