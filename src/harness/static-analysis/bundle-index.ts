import type { CallExpression } from 'oxc-parser';
import { isModuleDefinition } from './bundle-modules.js';
import {
  type FunctionNode,
  findAncestor,
  getCalleeName,
  getParent,
  getPropertyName,
  type Identifier,
  isFunction,
  type Node,
  walkAst,
} from './nodes.js';
import { parseUnlinked } from './parser.js';
import { getDeclaringScope, isPatternPart, isReference } from './scopes.js';

/** A property that is defined by a call, as compilers write exports and class fields. */
export interface PropertyDefinitionCall {
  readonly target: Node;
  readonly value: Node;
  readonly isGetter: boolean;
}

/** A webpack bundle, parsed, with indexes of its modules, variables and properties. */
export class BundleIndex {
  /** The function of each module, by its id. */
  readonly modules = new Map<string, FunctionNode>();
  readonly #moduleIds = new Map<Node, string>();
  readonly #identifiers = new Map<string, Identifier[]>();
  readonly #properties = new Map<string, Node[]>();
  readonly #declared = new Map<Node, Set<string>>();
  readonly #variables = new Map<string, Map<Node | undefined, Identifier[]>>();
  readonly #definitions = new Map<string, PropertyDefinitionCall[]>();
  readonly #getterNames = new Map<Node, string>();
  readonly #calls: CallExpression[] = [];
  #requires: CallExpression[] | undefined;
  readonly program: Node;

  constructor(code: string) {
    this.program = parseUnlinked('bundle.js', code).program;
    walkAst(this.program, (node) => {
      if (isReference(node)) this.#indexIdentifier(node);
      else if (node.type === 'CallExpression') this.#indexCall(node);
      else if (node.type === 'MemberExpression' || (node.type === 'Property' && isPatternPart(node))) {
        const key = getPropertyName(node);
        if (key !== undefined) this.#properties.getOrInsert(key, []).push(node);
      } else if (isModuleDefinition(node)) {
        this.modules.set(getPropertyName(node) ?? '', node.value as FunctionNode);
        this.#moduleIds.set(node.value, getPropertyName(node) ?? '');
      }
    });
  }

  isModule(node: Node): boolean {
    return this.#moduleIds.has(node);
  }

  /** Every occurrence of the variable that this identifier names, its declaration included. */
  getReferences(identifier: Identifier): readonly Identifier[] {
    let byScope = this.#variables.get(identifier.name);
    if (!byScope) {
      byScope = new Map();
      for (const reference of this.#identifiers.get(identifier.name) ?? [])
        byScope.getOrInsert(this.getScope(reference), []).push(reference);
      this.#variables.set(identifier.name, byScope);
    }
    return byScope.get(this.getScope(identifier)) ?? [];
  }

  /** Undefined for a global. */
  getScope(identifier: Identifier): Node | undefined {
    const parent = getParent(identifier);
    const from = parent.type === 'FunctionDeclaration' && parent.id === identifier ? parent : identifier;
    return findAncestor(from, (scope) => Boolean(this.#declared.get(scope)?.has(identifier.name)));
  }

  /** Every `x.name` and `{ name } = x`, on any object. */
  getPropertyAccesses(name: string): readonly Node[] {
    return this.#properties.get(name) ?? [];
  }

  getPropertyDefinitions(name: string): readonly PropertyDefinitionCall[] {
    return this.#definitions.get(name) ?? [];
  }

  getExportName(getter: Node | undefined): string | undefined {
    return getter && this.#getterNames.get(getter);
  }

  /** Every call that loads a module. */
  get requires(): readonly CallExpression[] {
    this.#requires ??= this.#calls.filter((call) => this.getRequiredModule(call));
    return this.#requires;
  }

  getRequiredModule({ callee, arguments: [id] }: CallExpression): FunctionNode | undefined {
    return callee.type === 'Identifier' && id?.type === 'Literal' ? this.modules.get(String(id.value)) : undefined;
  }

  #indexIdentifier(node: Identifier): void {
    this.#identifiers.getOrInsert(node.name, []).push(node);
    const scope = getDeclaringScope(node);
    if (scope) this.#declared.set(scope, (this.#declared.get(scope) ?? new Set<string>()).add(node.name));
  }

  #indexCall(call: CallExpression): void {
    const [target, second, third] = call.arguments;
    if (call.arguments.length === 1) this.#calls.push(call);
    const addGetter = (name: string | undefined, property: Node | undefined): void => {
      if (!target || name === undefined || property?.type !== 'Property' || !isFunction(property.value)) return;
      this.#definitions.getOrInsert(name, []).push({ target, value: property.value, isGetter: true });
      this.#getterNames.set(property.value, name);
    };
    const helper = getCalleeName(call);
    // These are webpack's, esbuild's and swc's; TypeScript uses defineProperty.
    if (second?.type === 'ObjectExpression' && ['d', '__export', '_export'].includes(helper ?? '')) {
      for (const property of second.properties) addGetter(getPropertyName(property), property);
    } else if (helper === 'defineProperty' && second?.type === 'Literal' && third?.type === 'ObjectExpression') {
      const getter = third.properties.find((property) => getPropertyName(property) === 'get');
      addGetter(String(second.value), getter);
    } else if (
      /^(_define_?property|__publicField)$/i.test(helper ?? '') &&
      target &&
      second?.type === 'Literal' &&
      third
    ) {
      this.#definitions.getOrInsert(String(second.value), []).push({ target, value: third, isGetter: false });
    }
  }
}
