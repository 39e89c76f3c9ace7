import type { Report } from '../check/report.js';
import type { Problem } from '../error.js';
import type { ExitCode } from '../status.js';
import {
  DIRECTIONS,
  type Direction,
  type DirectionVerdict,
  type ReferenceRunReport,
  type RehearsalReport,
  type RunReport,
  type SwitchReport,
  type WaitingPoint,
} from './report.js';
import { BLOCKED_ACTIVITY_CODE, listMarkerIds, redactOutcome, type ScenarioRun } from './scenario-run.js';
import { evaluateSwitchedRun, selectFinishedRuns } from './switch-faults.js';
import { isSwitchTrial, type ReferenceTrial, type SwitchTrial, type Trial } from './trial.js';
import { createReplayFailureLookup, findWholeRunFaults, type ReplayFailureLookup } from './whole-run-faults.js';

/** The names of a trial's histories in the replay report. */
export interface TrialHistoryNames {
  readonly histories: readonly string[];
  /** Those of the open runs, truncated at the switch. */
  readonly waitingHistories: readonly string[];
}

export interface RehearsalObservations
  extends Pick<RehearsalReport, 'from' | 'to' | 'declining' | 'demands' | 'problems'> {
  readonly trials: readonly (Trial & TrialHistoryNames)[];
  /** Additional runs on one build alone, which show the values that differ between runs. */
  readonly repeats: readonly ReferenceTrial[];
  readonly replay: Report;
  readonly canDecline: boolean;
  /** The new patches of `to` that no run called. */
  readonly unreachedPatches: readonly string[];
  /** Whether the report may show results and step responses. */
  readonly showValues: boolean;
}

type RehearsalVerdict = Pick<RehearsalReport, 'exit' | 'verdict' | 'runs' | 'rehearsals' | 'problems'>;

const isBlocked = ({ scenarioRun }: Trial): boolean => scenarioRun.cause === 'blocked-activity';

export function computeRehearsalVerdict(observations: RehearsalObservations): RehearsalVerdict {
  const { trials, replay, demands, declining, canDecline, unreachedPatches, showValues } = observations;
  const describeReplayFailure = createReplayFailureLookup(replay);
  const rehearsals = trials.filter(isSwitchTrial).flatMap((trial) => {
    const report = createSwitchReport(trial, observations, describeReplayFailure);
    // A run that stopped at an activity with no fake can show a fault, but not the absence of one.
    return isBlocked(trial) && report.faults.length === 0 ? [] : report;
  });
  const createReferenceReport = (trial: Trial & TrialHistoryNames): ReferenceRunReport | [] =>
    isSwitchTrial(trial)
      ? []
      : {
          role: trial.kind,
          ...createRunReport(trial, showValues),
          points: trial.scenarioRun.points.map(toWaitingPoint),
        };
  const runs = trials.flatMap(createReferenceReport);
  const unblockedRuns = trials.filter((trial) => !isBlocked(trial)).flatMap(createReferenceReport);
  const wholeRunFaults = findWholeRunFaults(
    { ...observations, runs: unblockedRuns, rehearsals },
    describeReplayFailure,
  );

  const getStatus = (direction: Direction): DirectionVerdict['status'] => {
    const switches = rehearsals.filter((report) => report.direction === direction);
    if (wholeRunFaults[direction].length > 0 || switches.some(({ faults }) => faults.length > 0)) return 'breaks';
    if (direction === 'decline' && !declining) return canDecline ? 'not-needed' : 'unavailable';
    return direction === 'roll-forward' && switches.length === 0 ? 'not-needed' : 'works';
  };
  const canRollBack = getStatus('rollback') === 'works' || (getStatus('decline') === 'works' && !demands.plainRollback);
  const passed =
    getStatus('upgrade') === 'works' &&
    canRollBack &&
    getStatus('roll-forward') !== 'breaks' &&
    !(demands.strict && rehearsals.some(({ warnings }) => warnings.length > 0));

  const problems = [...observations.problems, ...findReplayProblems(runs, observations, describeReplayFailure)];
  const upgradeBreaks = getStatus('upgrade') === 'breaks';
  const hasUnreachedPatch = unreachedPatches.length > 0;
  if (passed && problems.length === 0 && hasUnreachedPatch) {
    problems.push({
      code: 'gate-unreached',
      message: `No scenario reaches the new patch ${unreachedPatches.join(', ')}, so its upgrade and rollback were not rehearsed.`,
      next: 'Add a scenario whose run calls patched() with that id.',
    });
  }
  // An upgrade that breaks before a run reaches an activity with no fake is unsafe whatever that activity does.
  const hasVerdict = problems.every(({ code }) => upgradeBreaks && code === BLOCKED_ACTIVITY_CODE);
  const exit: ExitCode = hasVerdict ? (passed ? 0 : 1) : 2;

  const isIncomplete = problems.length > 0 || hasUnreachedPatch;
  const verdict = Object.fromEntries(
    DIRECTIONS.map((direction) => {
      const status = getStatus(direction);
      return [
        direction,
        { status: status === 'works' && isIncomplete ? 'incomplete' : status, faults: wholeRunFaults[direction] },
      ];
    }),
  ) as unknown as RehearsalVerdict['verdict'];
  return { exit, verdict, runs, rehearsals, problems };
}

function toWaitingPoint({ index, waitingFor, holds }: WaitingPoint): WaitingPoint {
  return { index, waitingFor, holds };
}

function createRunReport(
  { scenarioRun, histories, waitingHistories }: Trial & TrialHistoryNames,
  showValues: boolean,
): RunReport {
  const { scenario, builds, outcome, reason, result, answers, failedTasks, switchedGates } = scenarioRun;
  return {
    scenario,
    builds,
    outcome,
    ...(reason !== undefined && { reason }),
    ...(result && { result: redactOutcome(result, showValues) }),
    answers: answers.map((answer) => redactOutcome(answer, showValues)),
    failedTasks,
    markers: listMarkerIds(scenarioRun),
    switchedGates,
    histories: [...histories, ...waitingHistories],
  };
}

function createSwitchReport(
  trial: SwitchTrial & TrialHistoryNames,
  observations: RehearsalObservations,
  describeReplayFailure: ReplayFailureLookup,
): SwitchReport {
  const { kind, scenarioRun, queuedActivityRun, point, activityFaults } = trial;
  const listReferences = (role: ReferenceRunReport['role']): ScenarioRun[] =>
    selectFinishedRuns(
      [...observations.trials, ...observations.repeats]
        .filter((candidate) => candidate.kind === role && candidate.scenarioRun.scenario === scenarioRun.scenario)
        .map((candidate) => candidate.scenarioRun),
    );
  const references = { from: listReferences('from'), to: listReferences('to') };
  const { matches, faults, warnings } = evaluateSwitchedRun(scenarioRun, references, observations);
  const queuedFaults = queuedActivityRun ? evaluateSwitchedRun(queuedActivityRun, references, observations).faults : [];

  const targetBuild = scenarioRun.builds.at(-1) ?? '';
  const isFinished = scenarioRun.outcome === 'finished';
  const replayFaults = [
    ...(isFinished || isBlocked(trial)
      ? describeReplayFailure('The waiting run', trial.waitingHistories, targetBuild)
      : []),
    ...(isFinished ? describeReplayFailure('The run finished, but its history', trial.histories, targetBuild) : []),
  ];
  return {
    direction: kind,
    point: toWaitingPoint(point),
    ...createRunReport(trial, observations.showValues),
    ...(matches && { matches }),
    // A replay failure is a cause, and a differing output usually its effect.
    faults: [...new Set([...replayFaults.slice(0, 1), ...faults, ...activityFaults, ...queuedFaults])],
    warnings,
  };
}

function findReplayProblems(
  runs: readonly ReferenceRunReport[],
  { replay, from }: RehearsalObservations,
  describeReplayFailure: ReplayFailureLookup,
): Problem[] {
  const buildProblems = replay.builds.flatMap(({ problem }) => problem ?? []);
  if (buildProblems.length > 0) return buildProblems;
  const ownReplayFailures = runs
    .filter(({ role, outcome }) => role === 'from' && outcome === 'finished')
    .flatMap(({ scenario, histories }) =>
      describeReplayFailure(`Scenario ${scenario}, recorded on ${from},`, histories, from),
    );
  const errors = replay.results.filter(({ status }) => status === 'error').slice(0, 1);
  return [
    ...replay.problems,
    ...ownReplayFailures.map((message) => ({ code: 'scenario-unreplayable', message })),
    ...errors.map(({ history, build, findings }) => ({
      code: 'not-replayed',
      message: `${history} could not be replayed on ${build}: ${findings[0]?.message}`,
    })),
  ];
}
