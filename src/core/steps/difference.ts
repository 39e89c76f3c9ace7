import {
  areBytesEqual,
  arePayloadsIdentical,
  decodePayloadValue,
  OpaquePayload,
  tryParseJson,
} from '../history/payload.js';
import { isShortenedDuration } from './shortened-duration.js';
import type { Step } from './step.js';

/** Object keys and array indexes. Keys can be payload data, so they are kept apart from the root of a path. */
export type PathKeys = readonly (string | number)[];

/** One leaf value at which two steps differ. */
export interface Mismatch {
  /** `formatPath(root, keys)`. */
  readonly path: string;
  /** Such as `input`, `memo` or `options.taskQueue`. */
  readonly root: string;
  readonly keys: PathKeys;
  readonly recorded: unknown;
  readonly replayed: unknown;
  /** The value is one of the step's options, not part of a payload. */
  readonly option: boolean;
}

/** The differences that a comparison disregards. */
export interface ComparisonOptions {
  /** From `compileIgnorePatterns`. */
  readonly ignored: readonly RegExp[];
  /** The history's saved format does not distinguish `undefined` from `null`. */
  readonly lossy: boolean;
  /** The duration that the workflow requested for each timer that the recording shortened, by timer id. */
  readonly timerDurationsMs?: Readonly<Record<string, number>> | undefined;
  /** The upper bound of the shortened timers. Used only for a golden that has no `timerDurationsMs`. */
  readonly timerCapMs?: number | undefined;
  /** The namespace is known to have the server's standard default retry policy. */
  readonly hasStandardRetryDefaults?: boolean | undefined;
  /** A reset gives a run a new id, while the steps before the reset recorded a former one. */
  readonly runIds?: { readonly former: readonly string[]; readonly current: string } | undefined;
}

/** Enough to classify a change; further mismatches would only cost time. */
const MAX_MISMATCH_COUNT = 200;
const STACK_FRAMES = /(\n|^)[ \t]+at [^\n]*/g;
const GENERATED_VALUE = /[\da-f]{8}-[\da-f]{4}-|[\da-f]{16}|\d{4}-\d\d-\d\dT\d\d:|\d{10}|0\.\d{8}/i;

/** Whether `value` looks like a UUID, timestamp or random number that a workflow generates for each call. */
export function isGeneratedValue(value: unknown): boolean {
  return typeof value !== 'object' && GENERATED_VALUE.test(String(value));
}

export function formatPath(root: string, keys: PathKeys): string {
  return root + keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');
}

export function isIgnoredPath(step: Step, path: string, { ignored }: ComparisonOptions): boolean {
  return ignored.some((pattern) => pattern.test(`${step.name}:${path}`));
}

/** The duration that the workflow requested for a recorded timer, which the recording may have shortened. */
export function getRequestedDuration(timer: Step, { timerDurationsMs = {} }: ComparisonOptions): number {
  return Number(getOwnProperty(timerDurationsMs, timer.id) ?? timer.options.duration);
}

/** Compares the options and the decoded payloads of two steps. */
export function findMismatches(recorded: Step, replayed: Step, tolerance: ComparisonOptions): Mismatch[] {
  const mismatches: Mismatch[] = [];
  let differenceCount = 0;
  const addMismatch = (root: string, keys: PathKeys, left: unknown, right: unknown, option = false): void => {
    differenceCount++;
    const path = formatPath(root, keys);
    if (!isIgnoredPath(recorded, path, tolerance))
      mismatches.push({ path, root, keys, recorded: left, replayed: right, option });
  };
  const compareValues = (root: string, keys: PathKeys, left: unknown, right: unknown): void => {
    if (left === right || mismatches.length >= MAX_MISMATCH_COUNT) return;
    if (Array.isArray(left) && Array.isArray(right)) {
      for (let index = 0; index < Math.max(left.length, right.length); index++) {
        if (left[index] !== right[index]) compareValues(root, [...keys, index], left[index], right[index]);
      }
    } else if (isRecord(left) && isRecord(right)) {
      for (const key of new Set([...Object.keys(left), ...Object.keys(right)]))
        compareValues(root, [...keys, key], getOwnProperty(left, key), getOwnProperty(right, key));
    } else if (!isEquivalent(left, right, tolerance)) {
      // Paths continue into JSON strings. Two serializations of one value still differ as strings.
      const [previousCount, parsedLeft, parsedRight] = [differenceCount, tryParseJson(left), tryParseJson(right)];
      if (parsedLeft && parsedRight) compareValues(root, keys, parsedLeft, parsedRight);
      if (differenceCount === previousCount) addMismatch(root, keys, left, right);
    }
  };

  for (const name in replayed.options) {
    const left =
      name === 'duration' && tolerance.timerDurationsMs
        ? getRequestedDuration(recorded, tolerance)
        : recorded.options[name];
    const right = replayed.options[name];
    if (left === right || left === undefined || right === undefined || isEquivalent(left, right, tolerance)) continue;
    const isRequestUnknown =
      name === 'duration' && !tolerance.timerDurationsMs && isShortenedDuration(left, tolerance.timerCapMs);
    if (!(isRequestUnknown && right > left)) addMismatch(`options.${name}`, [], left, right, true);
  }

  for (const path in { ...recorded.payloads, ...replayed.payloads }) {
    const [left = [], right = []] = [recorded.payloads[path], replayed.payloads[path]];
    if (arePayloadsIdentical(left, right)) continue;
    if ([...(recorded.unknown ?? []), ...(replayed.unknown ?? [])].some((prefix) => path.startsWith(prefix))) continue;
    const [leftValues, rightValues] = [left.map(decodePayloadValue), right.map(decodePayloadValue)];
    const [, mapName, key = ''] = /^(memo|searchAttributes)\.(.*)$/s.exec(path) ?? [];
    if (mapName === 'memo') compareValues(mapName, [key], leftValues[0], rightValues[0]);
    else if (mapName)
      compareValues(mapName, [key], toAttributeValues(leftValues[0]), toAttributeValues(rightValues[0]));
    else if (path.endsWith('[]')) compareValues(path.slice(0, -2), [], leftValues, rightValues);
    else compareValues(path, [], leftValues[0], rightValues[0]);
  }

  compareValues('failure', [], recorded.failure, replayed.failure);
  return mismatches;
}

function isEquivalent(left: unknown, right: unknown, { lossy, runIds }: ComparisonOptions): boolean {
  if (left instanceof OpaquePayload && right instanceof OpaquePayload)
    return left.encoding === right.encoding && areBytesEqual(left.data, right.data);
  if (typeof left === 'string' && typeof right === 'string')
    return replaceFormerRunIds(left, runIds).replace(STACK_FRAMES, '') === right.replace(STACK_FRAMES, '');
  return lossy && (left ?? null) === (right ?? null);
}

/** `text` with each run id from before a reset replaced by the current run id. */
export function replaceFormerRunIds(text: string, runIds: ComparisonOptions['runIds']): string {
  return runIds ? runIds.former.reduce((result, runId) => result.replaceAll(runId, runIds.current), text) : text;
}

/** The SDK's typed API writes a search attribute as a value, and its legacy API as an array. */
function toAttributeValues(value: unknown): unknown[] {
  return [value ?? []].flat();
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof OpaquePayload);
}

function getOwnProperty(record: Readonly<Record<string, unknown>>, key: string): unknown {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}
