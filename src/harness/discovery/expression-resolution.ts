// What an expression evaluates to, as far as the source shows it.
import {
  findAncestor,
  getParent,
  getPropertyName,
  type Identifier,
  isFunction,
  listNodes,
  type Node,
} from '../static-analysis/nodes.js';
import { findBindingOrigin, type PatternStep } from './bindings.js';
import { instantiate } from './instances.js';
import { findDeclaration, getSource, listReferences, resolveModule, type UntypedNode } from './source-files.js';

const WRAPPER_PATTERN = /^(TS(As|Satisfies|NonNull)Expression|TSTypeAssertion|AwaitExpression|ChainExpression)$/;

/** Code can have cyclic references. A call for a node whose result is still being computed returns `fallback(node)`. */
export function guardRecursion<A extends unknown[], T>(
  fallback: (node: Node) => T,
  compute: (node: Node, ...rest: A) => T,
): (node: Node, ...rest: A) => T {
  const pendingNodes = new Set<Node>();
  return (node, ...rest) => {
    if (pendingNodes.has(node)) return fallback(node);
    pendingNodes.add(node);
    try {
      return compute(node, ...rest);
    } finally {
      pendingNodes.delete(node);
    }
  };
}

export function unwrapExpression(node: Node): Node {
  const { expression, argument } = node as UntypedNode;
  return WRAPPER_PATTERN.test(node.type) ? unwrapExpression(expression ?? argument) : node;
}

/** The string in `require('x')` or `import('x')`. */
export function getImportRequest(node: Node): string | undefined {
  const { type, source, callee, arguments: [first] = [] } = node as UntypedNode;
  const isImport = type === 'ImportExpression' || callee?.name === 'require';
  const { value } = (isImport && (source ?? first)) || {};
  return typeof value === 'string' ? value : undefined;
}

/** The qualified name of a package's export or of a global: `@temporalio/worker.Worker.create`, `path.join`. */
export const resolveQualifiedName = guardRecursion(
  () => undefined,
  (target): string | undefined => {
    const node = unwrapExpression(target);
    const joinName = (owner: string | undefined, key: string | undefined): string | undefined =>
      owner && (key && key !== 'default' ? `${owner}.${key}` : owner).replace(/^node:/, '');
    if (node.type === 'MetaProperty') return 'import.meta';
    if (node.type === 'MemberExpression')
      return joinName(resolveQualifiedName(node.object), getPropertyName(node) ?? '?');
    if (node.type === 'CallExpression' && resolveQualifiedName(node.callee) === 'module.createRequire')
      return 'require';
    if (node.type !== 'Identifier') return joinName(getImportRequest(node), undefined);
    const declaration = findDeclaration(node);
    const origin = declaration && findBindingOrigin(declaration);
    if (!origin) return declaration ? undefined : node.name;
    const root = joinName('request' in origin ? origin.request : resolveQualifiedName(origin.init), undefined);
    return origin.steps.reduce((name, step) => ('key' in step ? joinName(name, step.key) : name), root);
  },
);

/** The qualified name of what a node calls or constructs. */
export function resolveCalleeName(node: Node): string {
  return ('callee' in node && resolveQualifiedName(node.callee)) || '';
}

/** The expression or declaration that gives a node its value, through variables, properties and imports. */
export const resolveDefinition = guardRecursion(unwrapExpression, (target): Node => {
  const node = unwrapExpression(target);
  if (node.type === 'MemberExpression') return resolveMember(node.object, getPropertyName(node)) ?? node;
  if (node.type !== 'Identifier') return resolveModule(getImportRequest(node), node)?.program ?? node;
  const declaration = findDeclaration(node);
  if (!declaration) return node;
  if (getParent(declaration).type.endsWith('Declaration') && (getParent(declaration) as UntypedNode).id === declaration)
    return getParent(declaration);
  const origin = findBindingOrigin(declaration);
  const whole = origin && ('request' in origin ? resolveModule(origin.request, node)?.program : origin.init);
  const value = whole && applyPatternSteps(whole, origin.steps, findMember);
  return value ? resolveDefinition(value) : node;
});

/** The value that a destructuring pattern takes from `value`. `readMember` gives undefined for an unknown one. */
export function applyPatternSteps(
  value: Node,
  steps: readonly PatternStep[],
  readMember: (owner: Node, key: string) => Node | undefined,
): Node | undefined {
  return steps.reduce<Node | undefined>((current, step) => {
    if (!current) return undefined;
    if ('key' in step) return readMember(current, step.key);
    return resolveQualifiedName(resolveDefinition(current)) === 'undefined' ? step.defaultValue : current;
  }, value);
}

/** The last value that `owner` may have for `key`: an `undefined` expression if it certainly has none. */
function findMember(owner: Node, key: string): Node | undefined {
  const members = listMembers(owner);
  const isComplete = resolveDefinition(owner).type !== 'Program' && members.every((member) => member.key !== undefined);
  const absent = isComplete ? getSource(owner).sources.undefinedNode : undefined;
  return members.findLast((member) => member.key === key)?.value ?? absent;
}

/** Like `findMember`, but undefined unless the value is certain. */
export function findCertainMember(owner: Node, key: string): Node | undefined {
  const last = listMembers(owner).findLast((member) => member.key === key || member.key === undefined);
  return last && (last.key === undefined || last.when.length > 0) ? undefined : findMember(owner, key);
}

export function resolveMember(owner: Node, key: string | undefined): Node | undefined {
  const { value } = listMembers(owner).findLast((member) => key !== undefined && member.key === key) ?? {};
  return value && resolveDefinition(value);
}

/** A property of an object, or an export of a module. Without a key, `value` is a spread whose members are unknown. */
export interface ObjectMember {
  readonly key: string | undefined;
  readonly value: Node;
  /** The member exists only if each `test` has the outcome `is`. With no `test`, the condition is unknown. */
  readonly when: readonly { readonly test?: Node; readonly is: boolean }[];
}

/** The members of an object or a module. Later ones override earlier ones. */
export const listMembers = guardRecursion(
  () => [],
  (target): ObjectMember[] => {
    const opaque = [{ key: undefined, value: target, when: [] }];
    const node = resolveDefinition(target);
    const own = (() => {
      switch (node.type) {
        case 'Program':
          return node.body.flatMap(listExports);
        case 'ObjectExpression':
          return node.properties.flatMap((item) =>
            item.type === 'SpreadElement'
              ? listMembers(item.argument)
              : { key: getPropertyName(item), value: item.value, when: [] },
          );
        case 'TSEnumDeclaration':
          return node.body.members.map(({ id, initializer }) => ({
            key: (id as UntypedNode).name ?? (id as UntypedNode).value,
            value: initializer ?? id,
            when: [],
          }));
        case 'ConditionalExpression':
          return [
            ...listConditionalMembers(node.consequent, true, node.test),
            ...listConditionalMembers(node.alternate, false, node.test),
          ];
        case 'LogicalExpression':
          return node.operator === '&&' ? listConditionalMembers(node.right, true, node.left) : opaque;
        case 'CallExpression': {
          if (/^Object\.(assign|freeze)$/.test(resolveCalleeName(node)))
            return node.arguments.flatMap((item) => listMembers(item));
          const results = listCallResults(node);
          if (results.length === 0) return opaque;
          return results.flatMap((item) =>
            results.length > 1 ? listConditionalMembers(item, true) : listMembers(item),
          );
        }
        default:
          return node.type === 'Literal' || resolveQualifiedName(node) === 'undefined' ? [] : opaque;
      }
    })();
    return [...own, ...listAssignedMembers(unwrapExpression(target))];
  },
);

/** The truthiness of a literal, or of a constant or parameter that is bound to one. */
const evaluateConstantTest = guardRecursion(
  () => undefined,
  (test): boolean | undefined => {
    const node = unwrapExpression(test);
    if (node.type === 'Literal') return Boolean(node.value);
    if (node.type !== 'Identifier') return undefined;
    const declaration = findDeclaration(node);
    if (!declaration) return node.name === 'undefined' ? false : undefined;
    const origin = findBindingOrigin(declaration);
    return origin && 'init' in origin && origin.steps.length === 0 ? evaluateConstantTest(origin.init) : undefined;
  },
);

function listConditionalMembers(node: Node, is: boolean, test?: Node): ObjectMember[] {
  const outcome = test && evaluateConstantTest(test);
  if (outcome !== undefined) return outcome === is ? listMembers(node) : [];
  return listMembers(node).map((member) => ({ ...member, when: [{ ...(test && { test }), is }, ...member.when] }));
}

/** What a call of one of the project's functions may return, with the parameters bound to its arguments. */
export function listCallResults(call: Node): Node[] {
  if (call.type !== 'CallExpression') return [];
  return listReturnValues(instantiate(resolveDefinition(call.callee), call, call.arguments));
}

/** Each definition that an expression may evaluate to, through conditions and calls. */
export const listPossibleValues = guardRecursion(
  () => [],
  (expression): Node[] => {
    const node = resolveDefinition(expression);
    const branches =
      node.type === 'ConditionalExpression'
        ? [node.consequent, node.alternate]
        : node.type === 'LogicalExpression'
          ? [node.left, node.right]
          : listCallResults(node);
    return branches.length > 0 ? branches.flatMap((branch) => listPossibleValues(branch)) : [node];
  },
);

/** What a function may return. */
export function listReturnValues(node: Node): Node[] {
  if (!isFunction(node) || !node.body) return [];
  if (node.body.type !== 'BlockStatement') return [node.body];
  return listNodes(node.body).flatMap((item) =>
    item.type === 'ReturnStatement' && item.argument && findAncestor(item, isFunction) === node ? item.argument : [],
  );
}

/** The members that statements such as `options.key = value` give a variable. */
function listAssignedMembers(node: Node): ObjectMember[] {
  const declaration = node.type === 'Identifier' && findDeclaration(node);
  if (!declaration) return [];
  const declaringBlock = findAncestor(declaration, ({ type }) => type === 'BlockStatement' || type === 'Program');
  return listReferences(declaration).flatMap((reference): ObjectMember[] => {
    const [target, statement] = [getParent(reference), getParent(getParent(reference))];
    if (statement?.type === 'ExpressionStatement' && resolveCalleeName(target) === 'Object.assign') {
      const [first, ...rest] = (target as UntypedNode).arguments as Node[];
      return first === reference ? rest.flatMap((item) => listConditionalMembers(item, true)) : [];
    }
    if (target.type !== 'MemberExpression' || statement.type !== 'AssignmentExpression' || statement.left !== target)
      return [];
    const when: ObjectMember['when'][number][] = [];
    let part = getParent(statement);
    for (
      let ancestor = getParent(part);
      ancestor && ancestor !== declaringBlock;
      part = ancestor, ancestor = getParent(ancestor)
    ) {
      if (ancestor.type === 'IfStatement') when.unshift({ test: ancestor.test, is: part === ancestor.consequent });
      else if (ancestor.type !== 'BlockStatement') when.push({ is: true });
    }
    return [{ key: getPropertyName(target), value: statement.right, when }];
  });
}

function listExports(statement: Node): ObjectMember[] {
  const toMembers = (key: string | undefined, value: Node | undefined): ObjectMember[] =>
    value ? [{ key, value, when: [] }] : [];
  const { source, declaration, specifiers, exported, expression } = statement as UntypedNode;
  const resolveProgram = (): Node | undefined => resolveModule(source.value, statement)?.program;
  switch (statement.type) {
    case 'ExportDefaultDeclaration':
      return toMembers('default', declaration);
    case 'ExportAllDeclaration': {
      const program = resolveProgram();
      return exported || !program
        ? toMembers(exported?.name, program)
        : listMembers(program).filter(({ key }) => key !== 'default');
    }
    case 'ExportNamedDeclaration':
      if (declaration)
        return (declaration.declarations ?? [declaration])
          .flatMap(listDeclaredNames)
          .flatMap((id: Identifier) => toMembers(id.name, id));
      return specifiers.flatMap(({ local, exported }: UntypedNode) => {
        const program = source && resolveProgram();
        return toMembers(exported.name, source ? program && resolveMember(program, local?.name) : local);
      });
    case 'ExpressionStatement': {
      const target = expression.type === 'AssignmentExpression' ? resolveQualifiedName(expression.left) : undefined;
      if (target === 'module.exports')
        return [...toMembers('default', expression.right), ...listMembers(expression.right)];
      return /^(module\.)?exports\.[^.]+$/.test(target ?? '')
        ? toMembers(getPropertyName(expression.left), expression.right)
        : [];
    }
    default:
      return [];
  }
}

function listDeclaredNames({ id }: UntypedNode): Node[] {
  const names: Node[] = id?.type === 'ObjectPattern' ? id.properties.map(({ value }: UntypedNode) => value) : [id];
  return names.filter((name) => name?.type === 'Identifier');
}
