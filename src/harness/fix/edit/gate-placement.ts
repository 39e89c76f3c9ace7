import {
  containsRange,
  findAncestor,
  getCalleeName,
  getParent,
  isFunction,
  type Node,
} from '../../static-analysis/nodes.js';
import { isListedStatement, isLoop } from '../source/syntax-facts.js';

/** The function at module level, or the method, that holds `node`. */
export function findOutermostFunction(node: Node): Node | undefined {
  const enclosing = findAncestor(node, isFunction);
  return enclosing && (findOutermostFunction(enclosing) ?? enclosing);
}

/** Whether `node` is evaluated again and again to control one loop or one wait, so that a run could switch sides midway. */
export function controlsRepetition(node: Node): boolean {
  const owner = findAncestor(node, (ancestor) => {
    if (getCalleeName(ancestor) === 'condition')
      return (
        isFunction(node) ||
        findAncestor(node, (inner) => isFunction(inner) && getParent(inner) === ancestor) !== undefined
      );
    if (ancestor.type === 'ForStatement' && ancestor.init && containsRange(ancestor.init, node)) return false;
    const isRepeating = /^(For|While|DoWhile)Statement$/.test(ancestor.type);
    return isRepeating && !containsRange((ancestor as { body: Node }).body, node);
  });
  return owner !== undefined;
}

/** Whether a run can evaluate `node` more than once in one call of its outermost function. */
export function mayRepeat(node: Node): boolean {
  return findAncestor(node, isLoop) !== undefined || findAncestor(node, isFunction) !== findOutermostFunction(node);
}

/**
 * The statement above which one read of a gate serves all `nodes`: the latest that is outside every loop and callback
 * around them. Undefined if their function has no block.
 */
export function findGateReadPosition(nodes: readonly Node[]): Node | undefined {
  const [first] = nodes.toSorted((a, b) => a.start - b.start);
  const servesAll = (statement: Node): boolean =>
    isListedStatement(statement) &&
    getParent(statement).type === 'BlockStatement' &&
    !mayRepeat(statement) &&
    nodes.every((node) => containsRange(getParent(statement), node));
  return first && (servesAll(first) ? first : findAncestor(first, servesAll));
}
