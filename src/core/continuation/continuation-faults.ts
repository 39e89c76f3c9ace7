// A fault is what goes wrong only because a run began on the baseline and continues on the new build. Each rule
// compares that run with the same events on the baseline alone and on the new build alone.
import type { TaskFailure } from '../exploration/generated-run.js';
import { CANCEL } from '../simulation/run-driver.js';
import { DEFAULT_HANDLER, type MessageKind } from '../simulation/workflow-instance.js';
import type { HandlerFailure, ObservedCall, RunObservation } from './run-observation.js';

export interface ComparedRuns {
  /** It began on the baseline and continued on the new build. */
  readonly upgraded: RunObservation;
  readonly baseline: RunObservation;
  /** It began on the new build. Without it, the rules return every fault that it could not rule out. */
  readonly fresh?: RunObservation | undefined;
}

export type ContinuationFault =
  | { readonly type: 'task-fails'; readonly failure: TaskFailure }
  | { readonly type: 'handler-throws'; readonly failure: HandlerFailure }
  | { readonly type: 'workflow-fails' | 'never-finishes' }
  | { readonly type: 'input-mismatch'; readonly call: ObservedCall }
  | { readonly type: 'input-missing'; readonly call: ObservedCall; readonly argumentIndex: number }
  | { readonly type: 'call-repeated'; readonly call: ObservedCall }
  | { readonly type: 'call-skipped'; readonly name: string }
  | { readonly type: 'handler-missing'; readonly kind: MessageKind; readonly name: string }
  | { readonly type: 'answer-changed'; readonly name: string };

/** The errors of a programming mistake. A validator that throws any other rejects the update on purpose. */
export const RUNTIME_ERROR_TYPES: ReadonlySet<string> = new Set([
  'TypeError',
  'RangeError',
  'ReferenceError',
  'SyntaxError',
]);
/** What a missing value turns into inside a string. */
const MISSING_VALUE_TEXT = /undefined|NaN|\[object Object\]/;

/** The faults of `upgraded`, worst first. */
export function findContinuationFaults(runs: ComparedRuns): ContinuationFault[] {
  if (runs.upgraded.isInconclusive || runs.baseline.isInconclusive) return [];
  return [
    findFailures,
    findInvalidInputs,
    findWrongEnding,
    findWrongCallCounts,
    findMissingHandlers,
    findChangedAnswers,
  ].flatMap((rule) => rule(runs));
}

/** Whether the verdict on `fault` is sound without the run that began on the new build. */
export function isCertainWithoutFreshRun({ type }: ContinuationFault): boolean {
  return /^(task-fails|handler-throws|input-mismatch|handler-missing|answer-changed)$/.test(type);
}

/** Whether the run closed by itself. Any run closes once it is cancelled. */
export function hasFinished({ closing, events }: RunObservation): boolean {
  return closing !== undefined && !events.some(({ subject, outcome }) => subject === CANCEL && !outcome);
}

function findFailures({ upgraded, baseline, fresh }: ComparedRuns): ContinuationFault[] {
  const { failure } = upgraded;
  const faults: ContinuationFault[] = [];
  if (failure && !baseline.failure && fresh?.failure?.message !== failure.message)
    faults.push({ type: 'task-fails', failure });
  for (const thrown of upgraded.handlerFailures) {
    const isSame = ({ kind, name }: HandlerFailure): boolean => kind === thrown.kind && name === thrown.name;
    const hasSameError = (run: RunObservation | undefined): boolean =>
      Boolean(run?.handlerFailures.some((other) => isSame(other) && other.message === thrown.message));
    const throwsOnBaseline = baseline.handlerFailures.some(
      (other) => isSame(other) && other.eventCount === thrown.eventCount,
    );
    const isMistake = thrown.kind === 'query' || RUNTIME_ERROR_TYPES.has(thrown.type);
    if (isMistake && !throwsOnBaseline && !hasSameError(baseline) && !hasSameError(fresh))
      faults.push({ type: 'handler-throws', failure: thrown });
  }
  return faults;
}

function listCalls(run: RunObservation, { kind, name }: Pick<ObservedCall, 'kind' | 'name'>): ObservedCall[] {
  return run.calls.filter((call) => call.kind === kind && call.name === name);
}

function findInvalidInputs({ upgraded, baseline, fresh }: ComparedRuns): ContinuationFault[] {
  const references = fresh ? [baseline, fresh] : [baseline];
  for (const call of upgraded.calls) {
    if (call.eventCount === undefined) continue;
    const { mismatch } = call;
    const hasSameMismatch = (run: RunObservation): boolean =>
      listCalls(run, call).some((other) => other.mismatch?.path === mismatch?.path);
    if (mismatch && !references.some(hasSameMismatch)) return [{ type: 'input-mismatch', call }];

    // Untyped code has no declaration to fit, but a value that both builds pass on their own must not be missing.
    const occurrence = listCalls(upgraded, call).indexOf(call);
    const inputs = references.map((run) => listCalls(run, call)[occurrence]?.input);
    if (inputs.some((input) => input === undefined || input === call.input)) continue;
    if (!references.every((run) => hasSameEvents(run, upgraded, call.eventCount))) continue;
    const [actual = [], ...expected] = [call.input, ...inputs].map((input): unknown[] => JSON.parse(input as string));
    const argumentIndex =
      expected[0]?.findIndex((_, index) =>
        isValueMissing(
          actual[index],
          expected.map((list) => list[index]),
        ),
      ) ?? -1;
    if (argumentIndex >= 0) return [{ type: 'input-missing', call, argumentIndex }];
  }
  return [];
}

/** Whether `actual` lacks a value, at any depth, that each of `expected` has. */
function isValueMissing(actual: unknown, expected: readonly unknown[]): boolean {
  if (expected.some((value) => value === undefined || value === null)) return false;
  if (actual === undefined || actual === null) return true;
  if (typeof actual === 'string')
    return (
      MISSING_VALUE_TEXT.test(actual) &&
      expected.every((value) => typeof value === 'string' && !MISSING_VALUE_TEXT.test(value))
    );
  if (![actual, ...expected].every((value) => typeof value === 'object')) return false;
  const keys = Object.keys(Array.isArray(actual) ? actual : (expected[0] as object));
  return keys.some((key) =>
    isValueMissing(
      Reflect.get(actual, key),
      expected.map((value) => Reflect.get(value as object, key)),
    ),
  );
}

/** The messages and unusual outcomes that a run has had. Only runs that had the same can be expected to act alike. */
function listExternalEvents({ events }: RunObservation, eventCount = Infinity): string[] {
  return events
    .slice(0, eventCount)
    .filter(({ outcome }) => outcome !== 'completes' && outcome !== 'starts' && outcome !== 'fires')
    .map(({ key, outcome }) => `${key} ${outcome}`);
}

/** With `eventCount`, whether `reference` begins with the same external events. */
function hasSameEvents(reference: RunObservation, upgraded: RunObservation, eventCount?: number): boolean {
  const [expected, actual] = [listExternalEvents(reference), listExternalEvents(upgraded, eventCount)];
  return (eventCount === undefined ? expected : expected.slice(0, actual.length)).join() === actual.join();
}

function findWrongEnding({ upgraded, baseline, fresh }: ComparedRuns): ContinuationFault[] {
  const references = fresh ? [baseline, fresh] : [baseline];
  if (upgraded.failure || !references.every(hasFinished)) return [];
  if (!upgraded.closing)
    return references.every(({ closing }) => closing !== 'fail') ? [{ type: 'never-finishes' }] : [];
  const failsAlone =
    upgraded.closing === 'fail' && references.every((run) => run.closing !== 'fail' && hasSameEvents(run, upgraded));
  return failsAlone ? [{ type: 'workflow-fails' }] : [];
}

function findWrongCallCounts({ upgraded, baseline, fresh }: ComparedRuns): ContinuationFault[] {
  const references = fresh ? [baseline, fresh] : [baseline];
  const isComparable = (run: RunObservation): boolean =>
    run.closing === upgraded.closing && hasSameEvents(run, upgraded);
  if (!upgraded.closing || !references.every(isComparable)) return [];
  const countCalls = (run: RunObservation, call: ObservedCall, input?: string): number =>
    listCalls(run, call).filter((other) => input === undefined || other.input === input).length;
  const activityCalls = (run: RunObservation): ObservedCall[] =>
    run.calls.filter(({ kind }) => kind === 'activity' || kind === 'child');

  // A repeat has the same input, or is one call too many of an activity that each build calls once.
  const repeated = activityCalls(upgraded).findLast((call) => {
    if (call.eventCount === undefined) return false;
    const [count, sameInputCount] = [countCalls(upgraded, call), countCalls(upgraded, call, call.input)];
    if (count > 1 && references.every((run) => countCalls(run, call) === 1)) return true;
    return (
      sameInputCount > 1 &&
      references.every((run) => countCalls(run, call, call.input) < sameInputCount) &&
      countCalls(baseline, call, call.input) > 0
    );
  });
  if (repeated) return [{ type: 'call-repeated', call: repeated }];
  const skipped = activityCalls(baseline).find((call) =>
    references.every((run) => countCalls(run, call) > countCalls(upgraded, call)),
  );
  return skipped ? [{ type: 'call-skipped', name: skipped.name }] : [];
}

function findMissingHandlers({ upgraded, baseline }: ComparedRuns): ContinuationFault[] {
  return (['signal', 'update', 'query'] as const).flatMap((kind) => {
    // A signal is buffered until it has a handler, so a later one will do.
    const names = new Set([...upgraded.handlers[kind].keys(), ...(kind === 'signal' ? upgraded.laterSignals : [])]);
    if (names.has(DEFAULT_HANDLER)) return [];
    return [...baseline.handlers[kind].keys()]
      .filter((name) => !names.has(name) && name !== DEFAULT_HANDLER)
      .map((name): ContinuationFault => ({ type: 'handler-missing', kind, name }));
  });
}

function findChangedAnswers({ upgraded, baseline }: ComparedRuns): ContinuationFault[] {
  return [...upgraded.answers]
    .filter(([name, answer]) => (baseline.answers.get(name) ?? answer) !== answer)
    .map(([name]) => ({ type: 'answer-changed', name }));
}
