import { combineWorkerReports, prefixProblem, type WorkerOutcome } from '../check/combine-reports.js';
import type { Problem } from '../error.js';
import type { RecordReport, RetireReport } from '../golden/report.js';
import type { DirectionVerdict, RehearsalReport } from '../rehearsal/report.js';
import { getWorstExitCode } from '../status.js';

/** A direction has the first of these statuses that any worker has. */
const VERDICT_PRECEDENCE: readonly DirectionVerdict['status'][] = [
  'breaks',
  'incomplete',
  'unavailable',
  'works',
  'not-needed',
];

export function collectProblems(
  outcomes: readonly WorkerOutcome<{ readonly problems: readonly Problem[] }>[],
): Problem[] {
  return outcomes.flatMap(({ worker, output }) => output.problems.map((problem) => prefixProblem(worker, problem)));
}

/** Scenario names are unique across workers, so entries need no worker name. */
export function combineRecordReports(outcomes: readonly WorkerOutcome<RecordReport>[]): RecordReport {
  const reports = outcomes.map(({ output }) => output);
  return {
    ...(reports[0] as RecordReport),
    exit: getWorstExitCode(reports.map(({ exit }) => exit)),
    runs: reports.flatMap(({ runs }) => runs),
    histories: reports.flatMap(({ histories }) => histories),
    problems: collectProblems(outcomes),
  };
}

export function combineRetireReports(outcomes: readonly WorkerOutcome<RetireReport>[]): RetireReport {
  const reports = outcomes.map(({ output }) => output);
  return {
    ...(reports[0] as RetireReport),
    files: [...new Set(reports.flatMap(({ files }) => files))],
    others: reports.reduce((sum, { others }) => sum + others, 0),
  };
}

export function combineRehearsalReports(outcomes: readonly WorkerOutcome<RehearsalReport>[]): RehearsalReport {
  const reports = outcomes.map(({ output }) => output);
  const first = reports[0] as RehearsalReport;
  const durationMs = reports.reduce((sum, report) => sum + report.durationMs, 0);
  const directions = Object.keys(first.verdict) as (keyof RehearsalReport['verdict'])[];
  const verdicts = directions.map((direction) => {
    const entries = reports.map(({ verdict }) => verdict[direction]);
    const status = VERDICT_PRECEDENCE.find((candidate) => entries.some((entry) => entry.status === candidate));
    return [direction, { status, faults: entries.flatMap(({ faults }) => faults) }];
  });
  const declining = reports.flatMap((report) => report.declining ?? []);
  return {
    ...first,
    exit: getWorstExitCode(reports.map(({ exit }) => exit)),
    ...(declining[0] && {
      declining: {
        ...declining[0],
        patches: [...new Set(declining.flatMap(({ patches }) => patches))],
        unreached: [...new Set(declining.flatMap(({ unreached }) => unreached))],
      },
    }),
    verdict: Object.fromEntries(verdicts),
    runs: reports.flatMap(({ runs }) => runs),
    rehearsals: reports.flatMap(({ rehearsals }) => rehearsals),
    skipped: reports.flatMap(({ skipped }) => skipped),
    replay: combineWorkerReports(
      outcomes.map(({ worker, output }) => ({ worker, output: output.replay })),
      { durationMs, allowEmpty: true },
    ),
    kept: reports.flatMap(({ kept }) => kept),
    problems: collectProblems(outcomes),
    durationMs,
  };
}
