import { PROBE_FUNCTION_NAME } from '../sdk/probe-hook.js';
import { getParent, isFunction, type Node, walkAst } from '../static-analysis/nodes.js';

interface Insertion {
  readonly offset: number;
  readonly text: string;
  /** Of insertions at one offset, those that close come first, inner ones before outer; then those that open. */
  readonly rank: number;
}

const BRANCH_STATEMENT_PATTERN = /^(If|For|ForIn|ForOf|While|DoWhile|With)Statement$/;
const NON_EXECUTABLE_PATTERN = /^(Block|Empty)Statement$|^FunctionDeclaration$/;

/**
 * Adds calls to a bundle that tell which of its parts ran. No line moves. V8's own block coverage would count the
 * statements after a call that throws, and can't tell a recorded task from a live one.
 */
export class ProbeInserter {
  readonly #insertions: Insertion[] = [];
  readonly #probeIds = new Map<Node, number>();

  /** Returns the number of the probe, for a statement or an expression. */
  add(node: Node): number {
    const existingId = this.#probeIds.get(node);
    if (existingId !== undefined) return existingId;
    const probeId = this.#probeIds.size;
    this.#probeIds.set(node, probeId);
    const call = `${PROBE_FUNCTION_NAME}(${probeId})`;
    const [before, after] = !isStatement(node)
      ? [`(${call},`, ')']
      : BRANCH_STATEMENT_PATTERN.test(getParent(node).type)
        ? [`{${call};`, '}']
        : [`;${call};`, ''];
    this.wrap(node, before, after);
    return probeId;
  }

  /** Inserts text around `node`. Two calls for one expression must close with the same character. */
  wrap(node: Node, before: string, after: string): void {
    const size = node.end - node.start + (isStatement(node) ? 0.5 : 0);
    this.#insertions.push(
      { offset: node.start, text: before, rank: 1 / size },
      { offset: node.end, text: after, rank: -1 / size },
    );
  }

  /** A probe for a call goes on its first argument, since a callee in brackets would lose its `this`. */
  addToCall(node: Node): number {
    const first = node.type === 'CallExpression' ? node.arguments[0] : undefined;
    if (first) return this.add(first.type === 'SpreadElement' ? first.argument : first);
    let part = node;
    while (!isExecutable(part)) part = getParent(part);
    return this.add(part);
  }

  applyTo(code: string): string {
    let from = 0;
    const pieces = this.#insertions
      .sort((a, b) => a.offset - b.offset || a.rank - b.rank)
      .map(({ offset: at, text }) => {
        const piece = code.slice(from, at) + text;
        from = at;
        return piece;
      });
    return pieces.join('') + code.slice(from);
  }
}

/** The statements of a module, and the expressions that may not run although their statement does. */
export function findExecutableNodes(module: Node): Node[] {
  const parts: Node[] = [];
  walkAst(module, (node) => {
    if (isWebpackBoilerplate(node)) return false;
    if (isExecutable(node)) parts.push(node);
    return true;
  });
  return parts;
}

function isStatement({ type }: Node): boolean {
  return type.endsWith('Statement') || type.endsWith('Declaration');
}

function isExecutable(node: Node): boolean {
  const parent = getParent(node);
  if (!isStatement(node)) {
    if (parent.type === 'ConditionalExpression') return parent.test !== node;
    if (parent.type === 'LogicalExpression') return parent.right === node;
    return isFunction(parent) && parent.body === node;
  }
  if (NON_EXECUTABLE_PATTERN.test(node.type) || 'directive' in node || parent.type === 'LabeledStatement') return false;
  // The declaration in a loop's head is no statement of its own.
  return !parent.type.startsWith('For') || (parent as { body: Node }).body === node;
}

/** What webpack makes of `import` and `export`. */
function isWebpackBoilerplate(node: Node): boolean {
  if (node.type === 'VariableDeclaration') {
    return node.declarations.some(
      ({ id }) => id.type === 'Identifier' && /__WEBPACK_(IMPORTED|REEXPORT)/.test(id.name),
    );
  }
  const callee =
    node.type === 'ExpressionStatement' && node.expression.type === 'CallExpression' && node.expression.callee;
  const owner = callee && callee.type === 'MemberExpression' ? callee.object : undefined;
  return owner?.type === 'Identifier' && owner.name === '__webpack_require__';
}
