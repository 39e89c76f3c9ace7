import { types } from 'node:util';
import type { Context } from 'node:vm';
import { COUNT_BUCKET_COUNT, type Comparison, type RunFeedback } from '../../core/exploration/generated-run.js';
import type { Payload } from '../../core/history/history.js';
import { generalizeKey } from '../../core/simulation/choices.js';
import {
  ITERATION,
  isIncidentalRead,
  NUMBER_CONVERSION,
  STRING_CONVERSION,
} from '../../core/simulation/untyped-shapes.js';
import { UNTYPED_METADATA_KEY, type UntypedLocation } from '../../core/simulation/workflow-instance.js';
import { PROBE_FUNCTION_NAME } from '../sdk/probe-hook.js';

/** The functions that wrap the two operands of a comparison. Each returns its operand. */
export const LEFT_OPERAND_FUNCTION_NAME = '__replayCheckLeft';
export const RIGHT_OPERAND_FUNCTION_NAME = '__replayCheckRight';
/** The third argument of the right operand's function. */
export const ComparisonSite = { Order: 0, Search: 1, Lookup: 2 } as const;

/** One activation that passes this many probes is taken for an endless loop, and is aborted. */
const MAX_PROBES_PER_ACTIVATION = 1_000_000;
export const RUNAWAY_MESSAGE = `The workflow task executed ${MAX_PROBES_PER_ACTIVATION} statements without yielding.`;
const MAX_OPERAND_LENGTH = 300;
const MAX_COLLECTION_SAMPLE_COUNT = 6;
/** A comparison in a loop is recorded for its first executions, and for its last. */
const FIRST_EXECUTION_COUNT = 2;
/** The upper bounds of the buckets of an execution count. */
const COUNT_BUCKETS = [1, 2, 3, 5, 9, 17, 33, Infinity];

type Operands = readonly [left: unknown, right: unknown, kind: number];

/** Records which code a run executes, what it compares, and what it reads from untyped values. */
export class ProbeRecorder {
  /** The probe that ran last. */
  lastProbe: number | undefined;
  readonly #counts: Uint32Array;
  readonly #leftOperands: unknown[] = [];
  readonly #untypedKeys = new WeakMap<object, string>();
  #executedProbes: number[] = [];
  #operands = new Map<number, Operands[]>();
  #outcomes = new Set<number>();
  #reads = new Map<string, readonly [string, string]>();
  #patchIds = new Set<string>();
  #activationProbeCount = 0;

  constructor(probeCount: number) {
    this.#counts = new Uint32Array(probeCount);
  }

  defineGlobals(context: Context): void {
    const recordProbe = (probe: number): void => {
      if ((this.#counts[probe] as number)++ === 0) this.#executedProbes.push(probe);
      this.lastProbe = probe;
      if (++this.#activationProbeCount > MAX_PROBES_PER_ACTIVATION) throw new RangeError(RUNAWAY_MESSAGE);
    };
    const recordLeft = (site: number, operand: unknown): unknown => {
      this.#leftOperands[site] = operand;
      return operand;
    };
    const recordRight = (site: number, kind: number, operand: unknown): unknown => {
      this.#recordOperands(site, [this.#leftOperands[site], operand, kind]);
      return operand;
    };
    Object.defineProperties(context, {
      [PROBE_FUNCTION_NAME]: { value: recordProbe },
      [LEFT_OPERAND_FUNCTION_NAME]: { value: recordLeft },
      [RIGHT_OPERAND_FUNCTION_NAME]: { value: recordRight },
    });
  }

  startActivation(): void {
    this.#activationProbeCount = 0;
  }

  recordPatch(id: string): void {
    this.#patchIds.add(id);
  }

  /** Replaces the untyped objects that `payload` lists with proxies that record each read. */
  watchUntyped(value: unknown, { metadata }: Payload): unknown {
    const marker = metadata?.[UNTYPED_METADATA_KEY];
    if (!marker) return value;
    const root = { value };
    for (const { path, key } of JSON.parse(new TextDecoder().decode(marker)) as UntypedLocation[]) {
      const names = ['value', ...path];
      const name = names.pop() as string;
      const parent = names.reduce((object, step) => Object(object[step]), root as Record<string, unknown>);
      const target = parent[name];
      if (typeof target === 'object' && target) parent[name] = this.#createWatcher(target, key);
    }
    return root.value;
  }

  /** What has been recorded since the last call. */
  takeFeedback(): RunFeedback {
    const probes = Uint32Array.from(this.#executedProbes, (probe) => {
      const count = this.#counts[probe] as number;
      this.#counts[probe] = 0;
      return probe * COUNT_BUCKET_COUNT + COUNT_BUCKETS.findIndex((bound) => count <= bound);
    });
    const comparisons = [...this.#operands].flatMap(([site, list]) =>
      list.flatMap((operands) => this.#toComparisons(site, operands)),
    );
    const feedback = {
      probes,
      outcomes: Uint32Array.from(this.#outcomes),
      comparisons,
      reads: [...this.#reads.values()],
      patchIds: [...this.#patchIds],
    };
    this.#executedProbes = [];
    this.#operands = new Map();
    this.#outcomes = new Set();
    this.#reads = new Map();
    this.#patchIds = new Set();
    this.#leftOperands.length = 0;
    this.lastProbe = undefined;
    return feedback;
  }

  #recordOperands(site: number, operands: Operands): void {
    const [left, right, kind] = operands;
    if (kind === ComparisonSite.Order && typeof left === typeof right && isOperand(left)) {
      const isLess = typeof left === 'number' && left < (right as number);
      this.#outcomes.add(site * 3 + (left === right ? 1 : isLess ? 0 : 2));
    }
    const list = this.#operands.get(site);
    if (!list) this.#operands.set(site, [operands]);
    else list[Math.min(list.length, FIRST_EXECUTION_COUNT)] = operands;
  }

  /** It must run no workflow code, so it converts only primitives and reads only plain collections. */
  #toComparisons(site: number, [left, right, kind]: Operands): Comparison[] {
    const createPair = (a: unknown, b: unknown, pairKind: Comparison['kind'] = 'order'): Comparison[] => {
      const [first, second] = [a, b].map((value) => (types.isDate(value) ? Date.prototype.getTime.call(value) : value));
      if (isOperand(first) && typeof second === 'object')
        return pairKind === 'order' && this.#untypedKeys.has(Object(second)) ? createPair(b, a) : [];
      if (!isOperand(second)) return [];
      const key = this.#untypedKeys.get(Object(first));
      if (key) return [{ site, kind: pairKind, left: key, right: second, isLeftKey: true }];
      return isOperand(first) ? [{ site, kind: pairKind, left: first, right: second }] : [];
    };
    if (kind === ComparisonSite.Order) return createPair(left, right);
    if (types.isRegExp(left)) return createPair(right, left.source, 'pattern');
    if (types.isRegExp(right)) return createPair(left, right.source, 'pattern');
    if (typeof left === 'string') return kind === ComparisonSite.Search ? createPair(left, right, 'contains') : [];
    if (typeof left !== 'object' || left === null || types.isProxy(left)) return [];
    if (Array.isArray(left) && kind === ComparisonSite.Lookup) return [];
    const members: unknown[] = Array.isArray(left)
      ? left.slice(0, MAX_COLLECTION_SAMPLE_COUNT)
      : types.isMap(left) || types.isSet(left)
        ? [...(left as Set<unknown>).keys().take(MAX_COLLECTION_SAMPLE_COUNT)]
        : Object.keys(left).slice(0, 2 * MAX_COLLECTION_SAMPLE_COUNT);
    return Array.from(members).flatMap((member) => createPair(member, right));
  }

  #createWatcher(target: object, key: string): object {
    const shapeKey = generalizeKey(key);
    const recordRead = (property: string): void =>
      void this.#reads.set(`${shapeKey} ${property}`, [shapeKey, property]);
    const watcher = new Proxy(target, {
      get(object, property) {
        if (property === Symbol.toPrimitive) {
          return (hint: string): string => {
            recordRead(hint === 'number' ? NUMBER_CONVERSION : STRING_CONVERSION);
            return String(object);
          };
        }
        if (property === Symbol.iterator) recordRead(ITERATION);
        else if (typeof property === 'string' && !isIncidentalRead(property)) recordRead(property);
        return Reflect.get(object, property);
      },
      has(object, property) {
        if (typeof property === 'string' && !isIncidentalRead(property)) recordRead(property);
        return Reflect.has(object, property);
      },
    });
    this.#untypedKeys.set(watcher, key);
    return watcher;
  }
}

function isOperand(value: unknown): value is string | number {
  return typeof value === 'string' ? value.length <= MAX_OPERAND_LENGTH : Number.isFinite(value);
}
