import { hash } from 'node:crypto';
import { isModuleDefinition } from '../static-analysis/bundle-modules.js';
import { removeInstallPaths } from '../static-analysis/install-paths.js';
import {
  getCalleeName,
  getParent,
  getPropertyName,
  isFunction,
  listNodes,
  type Node,
  walkAst,
} from '../static-analysis/nodes.js';
import { parseUnlinked } from '../static-analysis/parser.js';

/** Calls that only create a definition, so that they affect no code but what uses their result. */
const PURE_CALLS =
  /^(proxy(Local)?Activities|proxySinks|define(Signal|Update|Query)|Map|Set|WeakMap|RegExp|Symbol|freeze)$/;
const REQUIRE = '__webpack_require__';

/** A top-level statement, or one binding of it. Code that can reach it depends on all of it. */
export interface CodeUnit {
  readonly module: UserModule;
  readonly nodes: readonly Node[];
}

export interface UserModule {
  readonly id: string;
  readonly node: Node;
  readonly bindings: Map<string, CodeUnit[]>;
  readonly exports: Map<string, CodeUnit>;
  /** The module id of each import variable. */
  readonly imports: Map<string, string>;
  /** Statements that run for every workflow type and can affect any. */
  readonly effects: CodeUnit[];
}

/** The code that one workflow type can reach. */
export interface ReachableCode {
  /** Equal in two builds only if the type does the same in both. */
  readonly fingerprint: string;
  /** The units that its own function reaches, without those that every type shares. */
  readonly units: readonly CodeUnit[];
  /** Its identifiers, property names and strings. */
  readonly names: ReadonlySet<string>;
}

/** Which top-level declarations of a bundle's own modules refer to which. It errs toward too many references. */
export class CodeGraph {
  readonly modules = new Map<string, UserModule>();
  readonly #code: string;
  readonly #references = new Map<
    CodeUnit,
    { units: CodeUnit[]; callees: CodeUnit[]; names: string[]; digest: string }
  >();
  readonly #workflowsModule: UserModule | undefined;
  readonly #sharedUnits: ReadonlySet<CodeUnit>;
  readonly #sharedDigest: string;

  constructor(code: string) {
    this.#code = code;
    const installedTexts: string[] = [];
    let workflowsId: string | undefined;
    const entryIds = new Set<unknown>();
    walkAst(parseUnlinked('bundle.js', code).program, (node) => {
      if (node.type === 'Literal') entryIds.add(node.value);
      if (isFunction(node) && node.id?.name === 'importWorkflows') {
        workflowsId = listNodes(node).flatMap((child) => getRequiredId(child) ?? [])[0];
        return false;
      }
      if (!isModuleDefinition(node)) return true;
      const id = getPropertyName(node) ?? '';
      // An id that starts with `?` is webpack's empty stand-in for an ignored module.
      if (id.includes('node_modules/') || id.startsWith('?'))
        installedTexts.push(code.slice(node.value.start, node.value.end));
      else this.modules.set(id, createUserModule(id, node));
      return false;
    });
    this.#workflowsModule = this.modules.get(workflowsId ?? '');

    // Interceptors and converters are required by the entry point or by the SDK.
    const installedText = installedTexts.join('');
    const sharedRoots = [...this.modules.values()].flatMap((module) =>
      entryIds.has(module.id) || installedText.includes(JSON.stringify(module.id))
        ? [...module.effects, ...module.exports.values()]
        : module.effects,
    );
    this.#sharedUnits = this.#collectUnits(sharedRoots);
    const installedDigests = installedTexts.map((text) => hash('sha1', removeInstallPaths(text))).sort();
    // With no module table, as after webpack's module concatenation, any change may affect any type.
    const entryText = this.#workflowsModule ? '' : removeInstallPaths(code);
    this.#sharedDigest = hash('sha1', [...installedDigests, entryText, ...this.#listDigests(this.#sharedUnits)].join());
  }

  getReachableCode(workflowType: string): ReachableCode {
    const units = this.#collectUnits(this.#listWorkflowRoots(workflowType));
    return {
      fingerprint: hash('sha1', [this.#sharedDigest, ...this.#listDigests(units)].join()),
      units: [...units],
      names: new Set([...units, ...this.#sharedUnits].flatMap((unit) => this.#getReferences(unit).names)),
    };
  }

  /** Whether other workflow code calls the export as a function, so that it may be a helper and no workflow. */
  isCalledDirectly(workflowType: string): boolean {
    const resolveAliases = (units: readonly CodeUnit[]): CodeUnit[] =>
      units.flatMap((unit) =>
        [...unit.module.exports.values()].includes(unit) ? resolveAliases(this.#getReferences(unit).units) : unit,
      );
    const declarations = resolveAliases(this.#listWorkflowRoots(workflowType));
    return [...this.modules.values()]
      .flatMap(({ bindings }) => [...bindings.values()].flat())
      .filter((unit) => !declarations.includes(unit))
      .some((unit) =>
        resolveAliases(this.#getReferences(unit).callees).some((callee) => declarations.includes(callee)),
      );
  }

  #listWorkflowRoots(workflowType: string): CodeUnit[] {
    return this.#workflowsModule ? listExports(this.#workflowsModule, workflowType) : [];
  }

  #listDigests(units: Iterable<CodeUnit>): string[] {
    return Array.from(units, (unit) => this.#getReferences(unit).digest);
  }

  #collectUnits(roots: readonly CodeUnit[]): Set<CodeUnit> {
    const units = new Set(roots);
    for (const unit of units) for (const referenced of this.#getReferences(unit).units) units.add(referenced);
    return units;
  }

  #getReferences(unit: CodeUnit): { units: CodeUnit[]; callees: CodeUnit[]; names: string[]; digest: string } {
    return this.#references.getOrInsertComputed(unit, () => {
      const [units, callees, names] = [new Set<CodeUnit>(), new Set<CodeUnit>(), new Set<string>()];
      for (const node of unit.nodes.flatMap(listNodes)) {
        const name = node.type === 'Identifier' ? node.name : node.type === 'Literal' ? node.value : undefined;
        if (typeof name !== 'string') continue;
        names.add(name);
        const parent = getParent(node);
        const member = parent.type === 'MemberExpression' && parent.object === node ? parent : undefined;
        const imported = this.modules.get(node.type === 'Literal' ? name : (unit.module.imports.get(name) ?? ''));
        const isProperty = parent.type === 'MemberExpression' && !member && !parent.computed;
        const local = node.type === 'Identifier' && !isProperty ? unit.module.bindings.get(name) : undefined;
        for (const target of imported ? listExports(imported, member && getPropertyName(member)) : (local ?? [])) {
          units.add(target);
          if (isCallee(imported && member ? member : node)) callees.add(target);
        }
      }
      const text = unit.nodes.map(({ start, end }) => this.#code.slice(start, end)).join('\n');
      // webpack numbers a module's imports, so adding one renames the others.
      const digest = hash(
        'sha1',
        `${unit.module.id}\n${removeInstallPaths(text).replace(/__WEBPACK_IMPORTED_MODULE_\d+/g, '')}`,
      );
      return { units: [...units], callees: [...callees], names: [...names], digest };
    });
  }
}

/** One export, or all where it is not known which. */
function listExports(module: UserModule, name: string | undefined): CodeUnit[] {
  const unit = module.exports.get(name ?? '');
  return unit ? [unit] : [...module.exports.values(), ...module.effects];
}

/** webpack calls an import as `(0, module.name)(…)`. */
function isCallee(node: Node): boolean {
  const parent = getParent(node);
  return parent.type === 'SequenceExpression'
    ? isCallee(parent)
    : parent.type === 'CallExpression' && parent.callee === node;
}

function getRequiredId(node: Node | null | undefined): string | undefined {
  const [id] = node?.type === 'CallExpression' && getCalleeName(node) === REQUIRE ? node.arguments : [];
  return id?.type === 'Literal' ? String(id.value) : undefined;
}

function createUserModule(id: string, definition: Node & { type: 'Property' }): UserModule {
  const node = definition.value;
  const module: UserModule = { id, node, bindings: new Map(), exports: new Map(), imports: new Map(), effects: [] };
  const addBinding = (pattern: Node, nodes: readonly Node[]): void => {
    const unit = { module, nodes };
    for (const child of listNodes(pattern))
      if (child.type === 'Identifier') module.bindings.getOrInsertComputed(child.name, () => []).push(unit);
    if (nodes.some(hasEffect)) module.effects.push(unit);
  };
  walkAst(definition, () => {});
  for (const statement of isFunction(node) && node.body?.type === 'BlockStatement' ? node.body.body : []) {
    const call =
      statement.type === 'ExpressionStatement' && statement.expression.type === 'CallExpression'
        ? statement.expression
        : undefined;
    const [, second] = call?.arguments ?? [];
    const isWebpackCall =
      call?.callee.type === 'MemberExpression' &&
      call.callee.object.type === 'Identifier' &&
      call.callee.object.name === REQUIRE;
    if (statement.type === 'VariableDeclaration') {
      for (const declarator of statement.declarations) {
        const { id: pattern, init } = declarator;
        const requiredId = getRequiredId(init);
        if (requiredId && pattern.type === 'Identifier') module.imports.set(pattern.name, requiredId);
        // One `const { a, b } = proxyActivities()` often serves every workflow of a file.
        else if (pattern.type === 'ObjectPattern' && init)
          for (const property of pattern.properties) addBinding(property, [property, init]);
        else addBinding(pattern, [declarator]);
      }
    } else if ((statement.type === 'FunctionDeclaration' || statement.type === 'ClassDeclaration') && statement.id) {
      addBinding(statement.id, [statement]);
    } else if (isWebpackCall && (!second || second.type === 'ObjectExpression')) {
      for (const property of second?.properties ?? [])
        module.exports.set(getPropertyName(property) ?? '', { module, nodes: [property] });
    } else if (call && second?.type === 'Identifier' && getCallName(call) === 'setWorkflowOptions') {
      module.bindings.getOrInsertComputed(second.name, () => []).push({ module, nodes: [statement] });
    } else if (statement.type !== 'EmptyStatement' && !('directive' in statement && statement.directive)) {
      module.effects.push({ module, nodes: [statement] });
    }
  }
  return module;
}

function getCallName(node: Node & { callee: Node }): string | undefined {
  const callee = node.callee.type === 'SequenceExpression' ? (node.callee.expressions.at(-1) as Node) : node.callee;
  return callee.type === 'Identifier' ? callee.name : getPropertyName(callee);
}

/** Whether evaluating `root` can do more than create a value. */
function hasEffect(root: Node): boolean {
  let isFound = false;
  walkAst(root, (node) => {
    if (node.type === 'CallExpression' || node.type === 'NewExpression')
      isFound ||= !PURE_CALLS.test(getCallName(node) ?? '');
    else isFound ||= /^(Assignment|Update|Await|TaggedTemplate)Expression$|^StaticBlock$|^Decorator$/.test(node.type);
    return !isFound && !isFunction(node) && !(node.type === 'PropertyDefinition' && !node.static);
  });
  return isFound;
}
