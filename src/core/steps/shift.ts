// Core matches commands to events by position. When a call is inserted or removed among calls of the same activity,
// core accepts the shifted calls and fails later, at a step that did not change. The inputs show where the shift began.
import { decodePayloadValue } from '../history/payload.js';
import type { StepRow } from './alignment.js';
import {
  type ComparisonOptions,
  getRequestedDuration,
  isGeneratedValue,
  isIgnoredPath,
  isRecord,
} from './difference.js';
import { isNamedCall, type Step } from './step.js';

/** `count` consecutive steps, from `index`, that only the build has (`inserted`) or only the history has (`removed`). */
export interface StepShift {
  readonly type: 'inserted' | 'removed';
  readonly index: number;
  readonly count: number;
}

/** Two step lists that core matched by position up to `endIndex`, exclusive. */
export interface StepSequences {
  readonly recorded: readonly Step[];
  readonly replayed: readonly Step[];
  readonly endIndex: number;
}

/** Each shift distance costs one pass over the steps. */
const MAX_DISTANCE_COUNT = 32;
const IDENTIFYING_OPTIONS = ['taskQueue', 'workflowId'];

/** A string that is equal for two steps with the same type, target and input. */
export function computeStepSignature(step: Step, tolerance: ComparisonOptions, maskGenerated: boolean): string {
  const canonicalize = (path: string, value: unknown): unknown => {
    if (isIgnoredPath(step, path, tolerance)) return undefined;
    if (Array.isArray(value)) return value.map((element, index) => canonicalize(`${path}[${index}]`, element));
    if (!isRecord(value)) return maskGenerated && isGeneratedValue(value) ? undefined : value;
    const keys = Object.keys(value).sort();
    return Object.fromEntries(keys.map((key) => [key, canonicalize(`${path}.${key}`, value[key])]));
  };
  const duration = step.eventId === undefined ? step.options.duration : getRequestedDuration(step, tolerance);
  return JSON.stringify([
    step.kind,
    step.name,
    step.kind === 'timer' && duration,
    IDENTIFYING_OPTIONS.map((name) => canonicalize(`options.${name}`, step.options[name])),
    canonicalize('input', (step.payloads['input[]'] ?? step.payloads.input ?? []).map(decodePayloadValue)),
  ]);
}

/** The insertion or removal before `endIndex` that makes more inputs match than core's matching does, if any. */
export function findShift(sequences: StepSequences, tolerance: ComparisonOptions): StepShift | undefined {
  // A UUID in an input is either data, which moves with its call, or generated for each call, which does not.
  for (const maskGenerated of [false, true]) {
    const computeSignatures = (steps: readonly Step[]): string[] =>
      steps.map((step) => computeStepSignature(step, tolerance, maskGenerated));
    const shift = findBestShift(
      sequences,
      computeSignatures(sequences.recorded),
      computeSignatures(sequences.replayed),
    );
    if (shift) return shift;
  }
  return undefined;
}

function findBestShift(
  { recorded, replayed, endIndex }: StepSequences,
  recordedSignatures: readonly string[],
  replayedSignatures: readonly string[],
): StepShift | undefined {
  const changedIndexes = [...Array(endIndex).keys()].filter(
    (index) => recordedSignatures[index] !== replayedSignatures[index],
  );
  const changedIndexSet = new Set(changedIndexes);
  let best: (StepShift & { gain: number }) | undefined;

  for (const type of ['inserted', 'removed'] as const) {
    // `shorter[index]` is the same call as `longer[index + count]`.
    const [shorter, longer, shorterSignatures, longerSignatures] =
      type === 'inserted'
        ? [recorded, replayed, recordedSignatures, replayedSignatures]
        : [replayed, recorded, replayedSignatures, recordedSignatures];

    for (const count of listShiftDistances(changedIndexes, shorterSignatures, longerSignatures)) {
      // The shift must also explain the build's step at `endIndex`, which core rejected.
      const lastRequired = type === 'inserted' ? endIndex - count : endIndex;
      const lastIndex = Math.min(Math.max(lastRequired, endIndex - 1), shorter.length - 1, longer.length - 1 - count);
      let gain = changedIndexes.filter((index) => index > lastIndex).length;
      for (let index = lastIndex; index >= 0; index--) {
        const isEqual = shorterSignatures[index] === longerSignatures[index + count];
        if (index <= lastRequired && !isSameCallType(shorter[index], longer[index + count])) break;
        gain += Number(changedIndexSet.has(index)) - Number(!isEqual && index <= lastRequired && index < endIndex);
        if (isEqual && changedIndexSet.has(index) && gain > (best?.gain ?? 0)) best = { type, index, count, gain };
      }
    }
  }
  return best && { type: best.type, index: best.index, count: best.count };
}

/** For each changed step of `shorter`, the distance to the next equal step of `longer`. Ascending. */
function listShiftDistances(
  changedIndexes: readonly number[],
  shorter: readonly string[],
  longer: readonly string[],
): number[] {
  const indexesBySignature = Map.groupBy(longer.keys(), (index) => longer[index]);
  const distances = new Set<number>();
  for (const index of changedIndexes) {
    const nextIndex = indexesBySignature.get(shorter[index])?.find((candidate) => candidate > index);
    if (nextIndex !== undefined) distances.add(nextIndex - index);
    if (distances.size >= MAX_DISTANCE_COUNT) break;
  }
  return [...distances].sort((left, right) => left - right);
}

function isSameCallType(left: Step | undefined, right: Step | undefined): boolean {
  return Boolean(left && left.kind === right?.kind && (!isNamedCall(left) || left.name === right.name));
}

/** Both sequences side by side, with a gap for the inserted or removed steps. */
export function getShiftedRows({ recorded, replayed }: StepSequences, { type, index, count }: StepShift): StepRow[] {
  const insertGap = (steps: readonly (Step | undefined)[]): (Step | undefined)[] => [
    ...steps.slice(0, index),
    ...Array<undefined>(count),
    ...steps.slice(index),
  ];
  const [left, right] = type === 'inserted' ? [insertGap(recorded), replayed] : [recorded, insertGap(replayed)];
  return Array.from({ length: Math.max(left.length, right.length) }, (_, row) => ({
    recorded: left[row],
    replayed: right[row],
  }));
}
