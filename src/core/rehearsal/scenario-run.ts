import type { Problem } from '../error.js';
import type { History } from '../history/history.js';
import type { LiveRun } from '../scenario/execution-snapshot.js';
import type { ShortenedTimer } from '../scenario/timer-schedule.js';
import { extractRecordedSteps } from '../steps/recorded-steps.js';
import type { ActivityCall, ObservedActivityCall } from './activity-calls.js';
import type { CallOutcome, RunReport, WaitingPoint } from './report.js';

export const BLOCKED_ACTIVITY_CODE = 'real-activity-not-allowed';

export interface ObservedWaitingPoint extends WaitingPoint {
  /** By run id, how many events each open run had. */
  readonly eventCounts: ReadonlyMap<string, number>;
  /** The activities that were pending. */
  readonly activities: readonly Pick<ActivityCall, 'key' | 'name'>[];
}

/** The observations of one run of a scenario. */
export interface ScenarioRun extends Omit<RunReport, 'histories' | 'markers'> {
  /** Set if it is unfinished for a reason that may lie in the setup rather than in the workflow. */
  readonly cause?: 'timeout' | 'no-activity' | 'blocked-activity' | undefined;
  readonly runs: readonly LiveRun[];
  readonly points: readonly ObservedWaitingPoint[];
  /** The ids that `patched()` was called with. */
  readonly calledPatches: readonly string[];
  /** The ids for which `patched()` returned false in a live workflow task. */
  readonly declinedPatches: readonly string[];
  readonly activityCalls: readonly ObservedActivityCall[];
  /** The names of the activities that had a failed attempt. */
  readonly failedActivities: readonly string[];
  readonly namespace: string;
  readonly shortenedTimers: readonly ShortenedTimer[];
}

/** The histories of the runs that were open at a waiting point, truncated there. */
export function getRunsAtPoint({ runs }: ScenarioRun, { eventCounts }: ObservedWaitingPoint): LiveRun[] {
  return runs.flatMap(({ label, history }) => {
    const eventCount = eventCounts.get(history.runId);
    const truncated: History = { ...history, events: history.events.slice(0, eventCount) };
    return eventCount ? { label, history: truncated } : [];
  });
}

/** Why a run did not finish, as a sentence; undefined if it did. */
export function describeUnfinishedRun({
  outcome,
  reason,
  failedTasks,
}: Omit<RunReport, 'histories' | 'markers'>): string | undefined {
  const task = failedTasks.at(-1);
  if (outcome !== 'stuck' || !task) return reason;
  return `The run is stuck: a workflow task of ${task.workflowType} fails on ${task.build}. ${task.message}`;
}

/** The problem of a run that had to finish; undefined if it did. */
export function createUnfinishedProblem(scenarioRun: ScenarioRun): Problem | undefined {
  const { scenario, builds, outcome, cause, activityCalls } = scenarioRun;
  const reason = describeUnfinishedRun(scenarioRun);
  if (reason === undefined) return undefined;
  const message = `Scenario ${scenario} did not finish on ${builds.join(', then ')}. ${reason}`;
  if (cause !== 'blocked-activity') return { code: `scenario-${outcome}`, message };
  const names = [...new Set(activityCalls.filter(({ isBlocked }) => isBlocked).map(({ name }) => name))].sort();
  return {
    code: BLOCKED_ACTIVITY_CODE,
    message,
    next: `Add a fake to the scenario's "activities". If the real activity is safe to run many times, allow it in the config: realActivities: ${JSON.stringify(names)}, or true for all.`,
  };
}

/** The patch ids that have a marker in any of the runs. */
export function listMarkerIds({ runs }: ScenarioRun): string[] {
  return [...new Set(runs.flatMap(({ history }) => extractRecordedSteps(history).markers.map(({ id }) => id)))].sort();
}

/** Removes `value` and `message`, unless `showValues`. */
export function redactOutcome<T extends CallOutcome>(outcome: T, showValues: boolean | undefined): T {
  const { value, message, ...redacted } = outcome;
  return showValues ? outcome : (redacted as T);
}
