import type { CallExpression, MemberExpression } from 'oxc-parser';
import { WILDCARD } from '../../core/patches/patch-call-site.js';
import type { BundleIndex } from './bundle-index.js';
import {
  type FunctionNode,
  findAncestor,
  getParent,
  getPropertyName,
  isFunction,
  type Node,
  walkAst,
} from './nodes.js';
import { isWrite } from './scopes.js';
import { concatenateValues, type StaticValue, toUnknownValue, UNKNOWN } from './static-value.js';

/** The arguments of the calls that are being followed. */
export type CallArguments = ReadonlyMap<Node, readonly Node[]>;

const MAX_STEP_COUNT = 20_000;
const MAX_DEPTH = 200;
/** Calls that return their first argument, or the same exports in a wrapper. */
const IDENTITY_FUNCTION_PATTERN =
  /^(freeze|seal|String|n|__import(Star|Default)|__toESM|__toCommonJS|_interop_?require\w+)$/i;

/** Computes the possible values of an expression in a bundle without running it. Use one instance per query. */
export class StaticEvaluator {
  readonly #bundleIndex: BundleIndex;
  readonly #activeNodes = new Set<Node>();
  #arguments: CallArguments;
  #stepCount = 0;

  constructor(bundleIndex: BundleIndex, knownArguments: CallArguments = new Map()) {
    this.#bundleIndex = bundleIndex;
    this.#arguments = knownArguments;
  }

  evaluate(node: Node | null | undefined): readonly StaticValue[] {
    if (!node) return [];
    if (++this.#stepCount > MAX_STEP_COUNT || this.#activeNodes.size > MAX_DEPTH || this.#activeNodes.has(node))
      return UNKNOWN;
    this.#activeNodes.add(node);
    const values = this.#evaluateNode(node);
    this.#activeNodes.delete(node);
    return values;
  }

  /** What a declaration, a parameter or an assignment puts into its target. */
  evaluateAssignment(target: Node): readonly StaticValue[] {
    const parent = getParent(target);
    if ('id' in parent && parent.id === target && parent.type !== 'VariableDeclarator') return this.evaluate(parent);
    if (isFunction(parent)) return this.#evaluateParameter(parent, (parent.params as Node[]).indexOf(target));
    switch (parent.type) {
      case 'VariableDeclarator': {
        const loop = getParent(getParent(parent));
        if (loop.type === 'ForOfStatement' && !parent.init) return this.#evaluateElements(this.evaluate(loop.right));
        return loop.type === 'ForInStatement' ? UNKNOWN : this.evaluate(parent.init);
      }
      case 'AssignmentExpression':
        return this.evaluate(parent);
      case 'AssignmentPattern': {
        const passed = this.evaluateAssignment(parent);
        return passed.length > 0 ? passed : this.evaluate(parent.right);
      }
      case 'Property':
        return this.#evaluateMember(this.evaluateAssignment(getParent(parent)), getPropertyName(parent));
      default:
        return UNKNOWN;
    }
  }

  evaluateProperty(owner: StaticValue, name: string, visited = new Set<Node>()): readonly StaticValue[] {
    if (owner.kind === 'unknown') return [owner];
    if (owner.kind === 'text') return UNKNOWN;
    if (visited.has(owner.node)) return [];
    visited.add(owner.node);
    const isOwner = (node: Node): boolean =>
      this.evaluate(node).some((candidate) => 'node' in candidate && candidate.node === owner.node);
    const found = [
      ...this.#findAssignments(name).flatMap((candidate) =>
        isOwner(candidate.object) ? this.evaluateAssignment(candidate) : [],
      ),
      ...this.#bundleIndex.getPropertyDefinitions(name).flatMap(({ target, value, isGetter }) => {
        if (!isOwner(target)) return [];
        return isGetter ? this.#evaluateReturnValues(value as FunctionNode) : this.evaluate(value);
      }),
    ];
    if (owner.kind === 'object') {
      const all = [...found, ...this.#evaluateOwnProperty(owner.node, name, visited)];
      // Classes and functions get properties in more ways than are followed here.
      return all.length > 0 || owner.node.type === 'ObjectExpression' ? all : UNKNOWN;
    }
    if (found.length > 0) return found;

    const moduleExports = this.#evaluateModuleExports(owner.node);
    if (name === 'default') return moduleExports.length > 0 ? moduleExports : [owner];
    const loaded = this.#bundleIndex.requires.flatMap((call) =>
      isWithin(call, owner.node) && this.#mayBeReexported(call) ? this.evaluate(call) : [],
    );
    return [...moduleExports, ...loaded].flatMap((other) => this.evaluateProperty(other, name, visited));
  }

  #findAssignments(name: string): MemberExpression[] {
    return this.#bundleIndex
      .getPropertyAccesses(name)
      .filter((candidate): candidate is MemberExpression => 'object' in candidate && isWrite(candidate));
  }

  /** Every compiler writes `export *` in its own way: it passes the module to a helper, or loops over its keys. */
  #mayBeReexported(require: Node): boolean {
    const parent = getParent(require);
    const variable = parent.type === 'VariableDeclarator' && parent.id.type === 'Identifier' ? parent.id : undefined;
    const references = variable ? this.#bundleIndex.getReferences(variable) : [require];
    return references.some((candidate) => ['CallExpression', 'ForInStatement'].includes(getParent(candidate).type));
  }

  /** What a module assigns to `module.exports`. */
  #evaluateModuleExports(module: Node): readonly StaticValue[] {
    return this.#findAssignments('exports').flatMap((candidate) =>
      isWithin(candidate, module) ? this.evaluateAssignment(candidate) : [],
    );
  }

  #evaluateNode(node: Node): readonly StaticValue[] {
    if (isFunction(node) || /^Class|^(Object|Array)Expression$/.test(node.type)) return [{ kind: 'object', node }];
    switch (node.type) {
      case 'Literal':
        return node.value === null
          ? []
          : [{ kind: 'text', text: String(node.value), numeric: typeof node.value !== 'string' }];
      case 'TemplateLiteral':
        return node.quasis.reduce<readonly StaticValue[]>(
          (before, { value }, index) => {
            const text = concatenateValues(before, [{ kind: 'text', text: value.cooked ?? '' }]);
            return node.expressions[index] ? concatenateValues(text, this.evaluate(node.expressions[index])) : text;
          },
          [{ kind: 'text', text: '' }],
        );
      case 'BinaryExpression':
        return node.operator === '+' ? concatenateValues(this.evaluate(node.left), this.evaluate(node.right)) : UNKNOWN;
      case 'UnaryExpression':
        return node.operator === 'void' ? [] : UNKNOWN;
      case 'ConditionalExpression':
        return [...this.evaluate(node.consequent), ...this.evaluate(node.alternate)];
      case 'LogicalExpression':
        return [...this.evaluate(node.left), ...this.evaluate(node.right)];
      case 'SequenceExpression':
        return this.evaluate(node.expressions.at(-1));
      case 'AssignmentExpression':
        return /^(|\|\||\?\?|&&)=$/.test(node.operator) ? this.evaluate(node.right) : UNKNOWN;
      case 'ChainExpression':
        return this.evaluate(node.expression);
      case 'Identifier':
        if (!this.#bundleIndex.getScope(node)) return node.name === 'undefined' ? [] : UNKNOWN;
        return this.#bundleIndex
          .getReferences(node)
          .flatMap((candidate) => (isWrite(candidate) ? this.evaluateAssignment(candidate) : []));
      case 'ThisExpression': {
        const method = findAncestor(node, (candidate) => /^Function|^PropertyDefinition$/.test(candidate.type));
        const member = method?.type === 'PropertyDefinition' ? method : method && getParent(method);
        if (member?.type === 'Property') return this.evaluate(getParent(member));
        return member?.type.endsWith('Definition') ? this.evaluate(getParent(getParent(member))) : UNKNOWN;
      }
      case 'NewExpression':
        return this.evaluate(node.callee).flatMap((candidate) =>
          candidate.kind === 'object' && !isFunction(candidate.node) ? candidate : UNKNOWN,
        );
      case 'MemberExpression': {
        const owners = this.evaluate(node.object);
        if (getPropertyName(node) !== undefined) return this.#evaluateMember(owners, getPropertyName(node));
        return this.evaluate(node.property).flatMap((key) =>
          key.kind === 'text' && !key.text.includes(WILDCARD)
            ? this.#evaluateMember(owners, key.text)
            : toUnknownValue(key),
        );
      }
      case 'CallExpression':
        return this.#evaluateCall(node);
      default:
        return UNKNOWN;
    }
  }

  #evaluateMember(owners: readonly StaticValue[], name: string | undefined): readonly StaticValue[] {
    return name === undefined ? UNKNOWN : owners.flatMap((owner) => this.evaluateProperty(owner, name));
  }

  #evaluateOwnProperty(node: Node, name: string, visited: Set<Node>): readonly StaticValue[] {
    if (node.type === 'ArrayExpression')
      return /^\d+$/.test(name) ? this.#evaluateElements([{ kind: 'object', node }]) : UNKNOWN;
    if (isFunction(node)) return [];
    const isClass = node.type === 'ClassDeclaration' || node.type === 'ClassExpression';
    const members: Node[] = isClass ? node.body.body : node.type === 'ObjectExpression' ? node.properties : [];
    const evaluateInherited = (other: Node | null | undefined): StaticValue[] =>
      this.evaluate(other).flatMap((candidate) => this.evaluateProperty(candidate, name, visited));
    const own = members.flatMap((member): readonly StaticValue[] => {
      if (member.type === 'SpreadElement') return evaluateInherited(member.argument);
      if (!('key' in member && 'value' in member)) return [];
      if (getPropertyName(member) !== name) return getPropertyName(member) === undefined ? UNKNOWN : [];
      const { value } = member;
      return 'kind' in member && member.kind === 'get'
        ? this.#evaluateReturnValues(value as FunctionNode)
        : this.evaluate(value);
    });
    return isClass && own.length === 0 ? evaluateInherited(node.superClass) : own;
  }

  #evaluateElements(lists: readonly StaticValue[]): readonly StaticValue[] {
    return lists.flatMap((list) => {
      if (list.kind !== 'object' || list.node.type !== 'ArrayExpression') return toUnknownValue(list);
      // A list that starts empty is filled by code that is not followed here.
      return list.node.elements.length > 0
        ? list.node.elements.flatMap((candidate) => this.evaluate(candidate))
        : UNKNOWN;
    });
  }

  #evaluateParameter(owner: FunctionNode, index: number): readonly StaticValue[] {
    if (this.#bundleIndex.isModule(owner)) return index === 1 ? [{ kind: 'exports', node: owner }] : UNKNOWN;
    const call = getParent(owner);
    const passed =
      call.type === 'CallExpression' && call.callee === owner ? call.arguments : this.#arguments.get(owner);
    if (!passed) return [{ kind: 'unknown', unresolvedFunction: owner }];
    return passed.slice(0, index).some(({ type }) => type === 'SpreadElement') ? UNKNOWN : this.evaluate(passed[index]);
  }

  #evaluateCall(call: CallExpression): readonly StaticValue[] {
    const { callee } = call;
    const module = this.#bundleIndex.getRequiredModule(call);
    if (module) {
      const functions = this.#evaluateModuleExports(module).filter(
        (candidate) => candidate.kind === 'object' && isFunction(candidate.node),
      );
      return [{ kind: 'exports', node: module }, ...functions];
    }
    const name = (callee.type === 'Identifier' ? callee.name : getPropertyName(callee)) ?? '';
    if (IDENTITY_FUNCTION_PATTERN.test(name)) return this.evaluate(call.arguments[0]);
    if (name === 'bind' && callee.type === 'MemberExpression') return this.evaluate(callee.object);
    return this.evaluate(callee).flatMap((target) => {
      // webpack reads the default export of a CommonJS module with a call.
      if (target.kind === 'exports' && call.arguments.length === 0) return target;
      if (target.kind !== 'object' || !isFunction(target.node)) return UNKNOWN;
      const outer = this.#arguments;
      this.#arguments = new Map(outer).set(target.node, call.arguments);
      const values = this.#evaluateReturnValues(target.node);
      this.#arguments = outer;
      return values;
    });
  }

  #evaluateReturnValues({ body }: FunctionNode): readonly StaticValue[] {
    if (body?.type !== 'BlockStatement') return this.evaluate(body);
    const results: Node[] = [];
    walkAst(body, (node) => {
      if (node.type === 'ReturnStatement' && node.argument) results.push(node.argument);
      return !isFunction(node);
    });
    return results.flatMap((result) => this.evaluate(result));
  }
}

function isWithin(inner: Node, outer: Node): boolean {
  return inner.start > outer.start && inner.end < outer.end;
}
