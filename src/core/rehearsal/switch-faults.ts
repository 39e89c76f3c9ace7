import { findCallCountMismatches } from './activity-calls.js';
import { compareRunOutputs, type OutputComparison } from './comparison.js';
import { describeUnfinishedRun, type ScenarioRun } from './scenario-run.js';

/** The finished runs of one scenario on each build alone. */
export type FinishedReferences = Readonly<Record<'from' | 'to', readonly ScenarioRun[]>>;

export interface LiveRunEvaluation {
  readonly matches?: OutputComparison['matches'];
  readonly faults: readonly string[];
  readonly warnings: readonly string[];
}

export function selectFinishedRuns(runs: readonly ScenarioRun[]): ScenarioRun[] {
  return runs.filter(({ outcome }) => outcome === 'finished');
}

/** What went differently in a switched run from the runs of both builds. It needs no replay. */
export function evaluateSwitchedRun(
  run: ScenarioRun,
  references: FinishedReferences,
  { from, to }: Readonly<Record<'from' | 'to', string>>,
): LiveRunEvaluation {
  const patchWarnings = run.switchedGates.map(
    (id) => `patched(${JSON.stringify(id)}) returned false, and later true in the same run.`,
  );
  if (run.cause === 'blocked-activity') return { faults: [], warnings: patchWarnings };
  const unfinishedReason = describeUnfinishedRun(run);
  if (unfinishedReason !== undefined) return { faults: [unfinishedReason], warnings: patchWarnings };

  const { matches, mismatches } = compareRunOutputs(run, references.from, references.to);
  const describeMismatches = (isFault: boolean): string[] =>
    mismatches
      .filter((mismatch) => mismatch.isFault === isFault)
      .map(({ name }) => `Its ${name} differs from that of a run on ${from} and from that of a run on ${to}.`);
  const callFaults = findCallCountMismatches(
    run.activityCalls,
    [references.from, references.to].map((runs) => runs.map(({ activityCalls }) => activityCalls)),
  ).map(({ name, kind }) =>
    kind === 'repeated'
      ? `It repeats a call of activity ${name}, with the same input, more often than a run on ${from} or on ${to} does.`
      : `It skips a call of activity ${name} that runs on ${from} and on ${to} both make.`,
  );
  return {
    matches,
    faults: [...describeMismatches(true), ...callFaults],
    warnings: [...patchWarnings, ...describeMismatches(false)],
  };
}
