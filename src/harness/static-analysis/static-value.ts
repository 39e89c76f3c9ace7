import { WILDCARD } from '../../core/patches/patch-call-site.js';
import type { FunctionNode, Node } from './nodes.js';

/** A possible value of an expression. `unresolvedFunction` is a function on whose arguments it depends. */
export type StaticValue =
  | {
      readonly kind: 'text';
      readonly text: string;
      readonly numeric?: boolean;
      readonly unresolvedFunction?: FunctionNode | undefined;
    }
  | { readonly kind: 'unknown'; readonly unresolvedFunction?: FunctionNode | undefined }
  /** A function, class, object or array literal; a class stands for its instances too. */
  | { readonly kind: 'object'; readonly node: Node }
  | { readonly kind: 'exports'; readonly node: FunctionNode };

export const UNKNOWN: readonly StaticValue[] = [{ kind: 'unknown' }];
const MAX_STRING_COUNT = 256;

export function getUnresolvedFunction(value: StaticValue): FunctionNode | undefined {
  return 'unresolvedFunction' in value ? value.unresolvedFunction : undefined;
}

export function getStringPattern(value: StaticValue): string {
  return value.kind === 'text' ? value.text : WILDCARD;
}

export function toUnknownValue(value: StaticValue): StaticValue {
  return { kind: 'unknown', unresolvedFunction: getUnresolvedFunction(value) };
}

/** Every result of `left + right`. */
export function concatenateValues(
  lefts: readonly StaticValue[],
  rights: readonly StaticValue[],
): readonly StaticValue[] {
  if (lefts.length * rights.length > MAX_STRING_COUNT) return UNKNOWN;
  const isString = (value: StaticValue): boolean => value.kind === 'text' && !value.numeric;
  const orUnknown = (values: readonly StaticValue[]): readonly StaticValue[] => (values.length > 0 ? values : UNKNOWN);
  return orUnknown(lefts).flatMap((left) =>
    orUnknown(rights).map((right): StaticValue => {
      const unresolvedFunction = getUnresolvedFunction(left) ?? getUnresolvedFunction(right);
      if (!isString(left) && !isString(right)) return { kind: 'unknown', unresolvedFunction };
      return { kind: 'text', text: getStringPattern(left) + getStringPattern(right), unresolvedFunction };
    }),
  );
}
