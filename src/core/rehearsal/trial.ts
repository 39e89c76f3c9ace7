import type { Direction, ReferenceRunReport } from './report.js';
import type { ObservedWaitingPoint, ScenarioRun } from './scenario-run.js';

/** A scenario from start to end on one build. */
export interface ReferenceTrial {
  readonly kind: ReferenceRunReport['role'];
  readonly scenarioRun: ScenarioRun;
}

/** A run of a scenario during which workers were switched. */
export interface SwitchTrial {
  readonly kind: Direction;
  readonly scenarioRun: ScenarioRun;
  /** The waiting point of the last switch. */
  readonly point: ObservedWaitingPoint;
  /** Names every switch of the run, for the names of its histories. */
  readonly switchedAt: string;
  /** The activity calls that the last build can't execute, one sentence each. */
  readonly activityFaults: readonly string[];
  /** The same switch, with the pending activities executed after it. */
  readonly queuedActivityRun?: ScenarioRun | undefined;
}

export type Trial = ReferenceTrial | SwitchTrial;

export function isSwitchTrial<T extends Trial>(trial: T): trial is T & SwitchTrial {
  return 'point' in trial;
}

/** Which of a rehearsal's histories to keep. An omitted key matches all. */
export interface KeepFilter {
  /** `new-run` is a scenario from start to end on the declining build. */
  readonly direction?: Direction | 'new-run' | undefined;
  readonly scenario?: string | undefined;
  /** Runs that were switched at this hold. */
  readonly hold?: string | undefined;
}

export function matchesKeepFilter(trial: Trial, { direction, scenario, hold }: KeepFilter): boolean {
  return (
    (!direction || trial.kind === (direction === 'new-run' ? 'declining' : direction)) &&
    (!scenario || trial.scenarioRun.scenario === scenario) &&
    (!hold || (isSwitchTrial(trial) && trial.point.holds.includes(hold)))
  );
}

/** `main`, `main-to-gated`. */
export function getTrialDirectoryName({ scenarioRun }: Trial): string {
  return scenarioRun.builds.join('-to-');
}
