import { type PatchCallSite, WILDCARD } from '../../core/patches/patch-call-site.js';
import type { BundleIndex } from './bundle-index.js';
import { type FunctionUse, findFunctionUses } from './function-uses.js';
import {
  type FunctionNode,
  findAncestor,
  getParent,
  getPropertyName,
  isFunction,
  type Node,
  walkAst,
} from './nodes.js';
import { type CallArguments, StaticEvaluator } from './static-evaluator.js';
import { getStringPattern, getUnresolvedFunction } from './static-value.js';

const MAX_WRAPPER_DEPTH = 8;

/** A gate in the bundle. Through a wrapper, `node` is the call that gives the id. */
export interface PatchCallNode extends Pick<PatchCallSite, 'id' | 'computed' | 'call' | 'certain'> {
  readonly node: Node;
}

/** Every call of `patched` and `deprecatePatch`. Undefined if the SDK's two functions are not where they should be. */
export function findPatchCalls(bundleIndex: BundleIndex): PatchCallNode[] | undefined {
  const found: PatchCallNode[] = [];
  const usesByFunction = new Map<Node, FunctionUse[]>();
  const getUses = (target: FunctionNode): FunctionUse[] =>
    usesByFunction.get(target) ??
    (usesByFunction.set(target, findFunctionUses(bundleIndex, target)).get(target) as FunctionUse[]);

  const resolve = (
    id: Node | undefined,
    call: PatchCallSite['call'],
    { node, certain }: FunctionUse,
    knownArguments: CallArguments,
  ): void => {
    const values = new StaticEvaluator(bundleIndex, knownArguments).evaluate(id);
    const texts = new Set(values.length > 0 ? values.map(getStringPattern) : [WILDCARD]);
    const add = (callNode: Node, isCertain: boolean): void => {
      const computed = [...texts].some((text) => text.includes(WILDCARD));
      for (const text of texts) found.push({ node: callNode, id: text, computed, call, certain: isCertain });
    };
    const wrapper = values.map(getUnresolvedFunction).find(Boolean);
    if (!wrapper || !certain || knownArguments.size >= MAX_WRAPPER_DEPTH) {
      add(node, certain);
      return;
    }

    const callers = getUses(wrapper);
    if (!callers.some((use) => use.certain) && isCalledBySdk(bundleIndex, wrapper)) add(node, certain);
    for (const caller of callers) {
      if (caller.arguments) resolve(id, call, caller, new Map(knownArguments).set(wrapper, caller.arguments));
      else add(node, caller.certain);
    }
  };

  const patchFunctions = findSdkPatchFunctions(bundleIndex);
  for (const [patchFunction, call] of patchFunctions)
    for (const use of getUses(patchFunction)) resolve(use.arguments?.[0], call, use, new Map());
  return patchFunctions.size > 0 ? found.sort((a, b) => a.node.start - b.node.start) : undefined;
}

/** The SDK's two functions are known by what they do, since an import may give them any name. */
function findSdkPatchFunctions(bundleIndex: BundleIndex): Map<FunctionNode, PatchCallSite['call']> {
  const patchFunctions = new Map<FunctionNode, PatchCallSite['call']>();
  for (const access of bundleIndex.getPropertyAccesses('patchInternal')) {
    const call = getParent(access);
    const flag = call.type === 'CallExpression' ? call.arguments[1] : undefined;
    // A minifier writes `true` as `!0`.
    const negated = flag?.type === 'UnaryExpression';
    const literal = negated ? flag.argument : flag;
    if (literal?.type !== 'Literal') continue;
    const deprecated = Boolean(literal.value) !== negated;
    patchFunctions.set(findAncestor(call, isFunction) as FunctionNode, deprecated ? 'deprecatePatch' : 'patched');
  }
  return patchFunctions;
}

/** The SDK calls workflows and the methods of interceptors. Any other function that nothing calls is dead code. */
function isCalledBySdk(bundleIndex: BundleIndex, target: FunctionNode): boolean {
  const parent = getParent(target);
  const name = target.id ?? (parent.type === 'VariableDeclarator' ? parent.id : undefined);
  if (name?.type !== 'Identifier') return true;
  const exportedAs = bundleIndex.getReferences(name).flatMap((reference) => {
    const holder = getParent(reference);
    const assigned = holder.type === 'AssignmentExpression' ? getPropertyName(holder.left) : getPropertyName(holder);
    return bundleIndex.getExportName(findAncestor(reference, isFunction)) ?? assigned ?? [];
  });

  let exported = false;
  for (const access of bundleIndex.getPropertyAccesses('importWorkflows')) {
    walkAst(getParent(access), (node) => {
      const module = node.type === 'CallExpression' && bundleIndex.getRequiredModule(node);
      if (!module) return;
      const values = exportedAs.flatMap((key) =>
        new StaticEvaluator(bundleIndex).evaluateProperty({ kind: 'exports', node: module }, key),
      );
      exported ||= values.some((value) => value.kind === 'object' && value.node === target);
    });
  }
  return exported;
}
