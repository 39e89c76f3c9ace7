// The continuation rules about activities, applied to the calls that live runs made.
import type { BuildInterface } from '../interface/build-interface.js';
import { type ArgumentMismatch, findArgumentMismatch } from '../interface/schema-mismatch.js';

/** The SDK calls the activity of this name for every type that is not registered. */
export const FALLBACK_ACTIVITY = 'default';

/** A call as the activity worker received it, after the build's codec and payload converter. */
export interface ActivityCall {
  /** The same for every attempt of the call. */
  readonly key: string;
  readonly name: string;
  /** Undefined if they can't be sent between processes. */
  readonly args: readonly unknown[] | undefined;
  /** It has no fake, and `realActivities` does not allow it, so it did not run. */
  readonly isBlocked: boolean;
}

export interface ObservedActivityCall extends ActivityCall {
  /** The index in `ScenarioRun.builds` of the build that executed its first attempt. */
  readonly buildIndex: number;
  /** False if it was cancelled or is still pending. Whether such a call has started depends on timing. */
  readonly isSettled: boolean;
}

export interface CallCountMismatch {
  readonly name: string;
  readonly kind: 'repeated' | 'skipped';
}

/** UUIDs, ISO 8601 times and epoch milliseconds, which differ between two runs of one call. */
const VARYING_TEXT = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+|\b\d{13}\b/gi;

export function createActivityKey(runId: string, activityId: string): string {
  return `${runId} ${activityId}`;
}

export function isRealActivityAllowed(realActivities: boolean | readonly string[] = false, name: string): boolean {
  return typeof realActivities === 'boolean' ? realActivities : realActivities.includes(name);
}

/** Equal for two calls of one activity with the same input. */
export function getCallSignature({ name, args }: Pick<ActivityCall, 'name' | 'args'>): string {
  return `${name} ${JSON.stringify(args, replaceNonJsonValue)?.replace(VARYING_TEXT, '*')}`;
}

/** A `JSON.stringify` replacer for the values of a custom payload converter that JSON rejects or shows as empty. */
export function replaceNonJsonValue(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  return value instanceof Map || value instanceof Set || value instanceof Uint8Array ? [...value] : value;
}

/**
 * The calls that a switched run makes more often than either build does by itself, or less often than both.
 * `referencesByBuild` has, for each build, the calls of each of its unswitched runs.
 */
export function findCallCountMismatches(
  calls: readonly ObservedActivityCall[],
  referencesByBuild: readonly (readonly (readonly ObservedActivityCall[])[])[],
): CallCountMismatch[] {
  if (referencesByBuild.some((runs) => runs.length === 0)) return [];
  const groupCalls = (run: readonly ObservedActivityCall[]): Map<string, ObservedActivityCall[]> =>
    Map.groupBy(run, getCallSignature);
  const actual = groupCalls(calls);
  const references = referencesByBuild.map((runs) => runs.map(groupCalls));
  const allRuns = [actual, ...references.flat()];

  const mismatches = new Map<string, CallCountMismatch>();
  for (const signature of new Set(allRuns.flatMap((run) => [...run.keys()]))) {
    const matchingCalls = allRuns.flatMap((run) => run.get(signature) ?? []);
    const countsByBuild = references.map((runs) => runs.map((run) => run.get(signature)?.length ?? 0));
    const variesByItself = countsByBuild.some((counts) => new Set(counts).size > 1);
    if (variesByItself || matchingCalls.some(({ args, isSettled }) => !args || !isSettled)) continue;

    const count = actual.get(signature)?.length ?? 0;
    const { name } = matchingCalls[0] as ActivityCall;
    if (count > Math.max(1, ...countsByBuild.flat())) mismatches.set(`repeated ${name}`, { name, kind: 'repeated' });
    if (count < Math.min(...countsByBuild.flat())) mismatches.set(`skipped ${name}`, { name, kind: 'skipped' });
  }
  return [...mismatches.values()];
}

/** Where the input of `call` fits none of the build's declarations of that activity. */
export function findInputMismatch(
  { name, args }: Pick<ActivityCall, 'name' | 'args'>,
  { activities, activityImplementations, schemas }: BuildInterface,
): ArgumentMismatch | undefined {
  if (!args) return undefined;
  // The implementation receives the input. A proxy's type stands in only if the worker options have none.
  const declarations = [activityImplementations, activities]
    .map((candidates) => candidates.filter((declaration) => declaration.name === name))
    .find(({ length }) => length > 0);
  const mismatches = declarations?.map((declaration) => findArgumentMismatch(args, declaration, schemas)) ?? [];
  return mismatches.includes(undefined) ? undefined : mismatches[0];
}
