import { findExecutableNodes, ProbeInserter } from '../coverage/probes.js';
import { getParent, getPropertyName, type Node, walkAst } from '../static-analysis/nodes.js';
import type { CodeGraph } from './code-graph.js';
import { ComparisonSite, LEFT_OPERAND_FUNCTION_NAME, RIGHT_OPERAND_FUNCTION_NAME } from './probe-recorder.js';

const COMPARISON_OPERATORS = /^([=!]==?|[<>]=?)$/;
const SEARCH_METHODS = /^(includes|startsWith|endsWith|indexOf|lastIndexOf|has|get|test|match|exec)$/;

export interface InstrumentedCode {
  readonly code: string;
  /** The node of each probe, by its number. */
  readonly probeNodes: readonly Node[];
}

/** Adds a probe to each statement and branch of the bundle's own modules, and wraps the operands of each comparison. */
export function instrumentCode(code: string, graph: CodeGraph): InstrumentedCode {
  const inserter = new ProbeInserter();
  const probeNodes: Node[] = [];
  let siteCount = 0;
  const addSite = (left: Node, rights: readonly Node[], kind: number): void => {
    for (const right of rights) {
      // Each `case` is a site of its own. The spaces keep the name apart from a keyword before it.
      inserter.wrap(left, ` ${LEFT_OPERAND_FUNCTION_NAME}(${siteCount},(`, '))');
      inserter.wrap(right, ` ${RIGHT_OPERAND_FUNCTION_NAME}(${siteCount++},${kind},(`, '))');
    }
  };

  for (const { node: moduleNode } of graph.modules.values()) {
    for (const node of findExecutableNodes(moduleNode)) probeNodes[inserter.add(node)] = node;
    walkAst(moduleNode, (node) => {
      if (node.type === 'BinaryExpression' && COMPARISON_OPERATORS.test(node.operator)) {
        if (![node.left, node.right].some(isTypeTest)) addSite(node.left, [node.right], ComparisonSite.Order);
      } else if (node.type === 'SwitchStatement') {
        addSite(
          node.discriminant,
          node.cases.flatMap(({ test }) => test ?? []),
          ComparisonSite.Order,
        );
      } else if (node.type === 'MemberExpression' && canWrapObject(node)) {
        const parent = getParent(node);
        const [argument] = parent.type === 'CallExpression' && parent.callee === node ? parent.arguments : [];
        if (argument && argument.type !== 'SpreadElement' && SEARCH_METHODS.test(getPropertyName(node) ?? ''))
          addSite(node.object, [argument], ComparisonSite.Search);
        else if (node.computed && node.property.type !== 'Literal')
          addSite(node.object, [node.property], ComparisonSite.Lookup);
      }
    });
  }
  return { code: inserter.applyTo(code), probeNodes };
}

/** `typeof x`, `null` and `undefined` suggest no value. */
function isTypeTest(node: Node): boolean {
  if (node.type === 'UnaryExpression') return node.operator === 'typeof' || node.operator === 'void';
  return (node.type === 'Literal' && node.value === null) || (node.type === 'Identifier' && node.name === 'undefined');
}

/** A call around the object would end an optional chain early, or become the callee of a `new`. */
function canWrapObject(member: Node & { type: 'MemberExpression' }): boolean {
  for (let link: Node = member.object; link.type === 'MemberExpression' || link.type === 'CallExpression';) {
    if (link.optional) return false;
    link = link.type === 'MemberExpression' ? link.object : link.callee;
  }
  let outer: Node = member;
  while (getParent(outer).type === 'MemberExpression') outer = getParent(outer);
  const parent = getParent(outer);
  return member.object.type !== 'Super' && !(parent.type === 'NewExpression' && parent.callee === outer);
}
