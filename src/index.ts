// Every config imports this for `defineConfig`, so each function loads its code when it is first called.

import type { Report } from './core/check/report.js';
import type { Config } from './core/config/config.js';
import type { Coverage } from './core/coverage/coverage.js';
import type { FixReport } from './core/fix/fix-report.js';
import type { RecordReport, RetireReport } from './core/golden/report.js';
import type { Ledger } from './core/patches/ledger.js';
import type { RehearsalReport } from './core/rehearsal/report.js';
import type { CheckOptions } from './harness/commands/check.js';
import type { CoverageOptions } from './harness/commands/coverage.js';
import type { Explained, ExplainOptions } from './harness/commands/explain.js';
import type { ExploreOptions } from './harness/commands/explore.js';
import type { FixOptions } from './harness/commands/fix.js';
import type { MergeOptions } from './harness/commands/merge.js';
import type { PatchesOptions } from './harness/commands/patches.js';
import type { PullOptions, PullReport } from './harness/commands/pull.js';
import type { ReadHistory, ReadOptions } from './harness/commands/read-histories.js';
import type { RecordOptions } from './harness/commands/record.js';
import type { RehearseOptions } from './harness/commands/rehearse.js';
import type { RetireOptions } from './harness/commands/retire.js';
import type { FleetWorkerOptions } from './harness/fleet/worker.js';
import type { AnyReport, ReportContext, ReporterName } from './report/reporters/reporters.js';

export type { HarnessEvent } from './core/check/event.js';
export type { BuildReport, Result } from './core/check/report.js';
export type { ScenarioConfig, ScenarioStep } from './core/config/recording-config.js';
export { type Problem, ReplayCheckError } from './core/error.js';
export type { Counterexample, Exploration, ExploredWorkflow } from './core/exploration/exploration-report.js';
export type { Finding } from './core/finding.js';
export type { History, HistoryEvent } from './core/history/history.js';
export type { ExitCode, Status } from './core/status.js';
export { EventStream } from './harness/events.js';
export type {
  CheckOptions,
  Config,
  Coverage,
  CoverageOptions,
  Explained,
  ExplainOptions,
  ExploreOptions,
  FixOptions,
  FixReport,
  FleetWorkerOptions,
  Ledger,
  MergeOptions,
  PatchesOptions,
  PullOptions,
  PullReport,
  ReadHistory,
  ReadOptions,
  RecordOptions,
  RecordReport,
  RehearsalReport,
  RehearseOptions,
  Report,
  ReporterName,
  RetireOptions,
  RetireReport,
};

/** Gives `replay-check.config.ts` its types. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Replays histories on builds. What fails is in the report: it rejects only if the check can't start. */
export async function check(options?: CheckOptions): Promise<Report> {
  return (await import('./harness/commands/check.js')).check(options);
}

/** Generates the runs that a change breaks, with no history and no server. */
export async function explore(options?: ExploreOptions): Promise<Report> {
  return (await import('./harness/commands/explore.js')).explore(options);
}

/** Finds and verifies the edits that let runs of the baseline survive the change. With `write`, it applies them. */
export async function fix(options?: FixOptions): Promise<FixReport> {
  return (await import('./harness/commands/fix.js')).fix(options);
}

/** Runs the scenarios on a private dev server, and keeps their histories as goldens. */
export async function record(options: RecordOptions = {}): Promise<RecordReport> {
  return (await import('./harness/commands/all-workers.js')).recordAllWorkers(options);
}

/** Upgrades and rolls back live runs on a private dev server, at every point where they can wait. */
export async function rehearse(options: RehearseOptions = {}): Promise<RehearsalReport> {
  return (await import('./harness/commands/all-workers.js')).rehearseAllWorkers(options);
}

/** Lists the goldens that meet the conditions, and deletes them if `confirmed`. */
export async function retire(options: RetireOptions = {}): Promise<RetireReport> {
  return (await import('./harness/commands/all-workers.js')).retireAllWorkers(options);
}

/** Each patch in a build or its histories, and its next step. With `write`, it applies the proven steps. */
export async function patches(options: PatchesOptions = {}): Promise<Ledger> {
  const { listAllWorkersPatches } = await import('./harness/commands/all-workers.js');
  if (!options.write) return listAllWorkersPatches(options);
  return (await import('./harness/commands/write-patch-steps.js')).writePatchSteps(options, listAllWorkersPatches);
}

/** Measures which of a build's code its histories execute. */
export async function coverage(options: CoverageOptions = {}): Promise<Coverage> {
  return (await import('./harness/commands/all-workers.js')).measureAllWorkersCoverage(options);
}

/** Saves histories from a server. */
export async function pull(options: PullOptions = {}): Promise<PullReport> {
  return (await import('./harness/commands/all-workers.js')).pullAllWorkers(options);
}

/** Each history of a file as a timeline, beside a build's steps if the project has a build. */
export async function explain(file: string, options: ExplainOptions = {}): Promise<Explained[]> {
  return (await import('./harness/commands/all-workers.js')).explainWithWorker(file, options);
}

/** Joins the JSON reports of shards. */
export async function merge(options: MergeOptions): Promise<Report> {
  return (await import('./harness/commands/merge.js')).merge(options);
}

/** Replays batches for checks that are spread over a fleet. Resolves to the number of runs, once it is idle. */
export async function runFleetWorker(options: FleetWorkerOptions): Promise<number> {
  return (await import('./harness/fleet/worker.js')).runFleetWorker(options);
}

/** The histories in files, directories and globs, in any saved form, one file at a time. */
export async function* readHistories(
  paths: string | readonly string[],
  options?: ReadOptions,
): AsyncGenerator<ReadHistory, void> {
  yield* (await import('./harness/commands/read-histories.js')).readHistories([paths].flat(), options);
}

export interface RenderOptions extends Partial<Pick<ReportContext, 'color' | 'columns'>> {
  /** The project's path in its repository, which GitHub annotations need. */
  readonly projectFolder?: string | undefined;
}

/** The report of a check or a rehearsal as a reporter writes it. For `github`, that is the annotations. */
export async function render(
  report: AnyReport,
  reporter: ReporterName = 'terminal',
  { color = false, columns = 120, projectFolder }: RenderOptions = {},
): Promise<string> {
  const { REPORTERS, createUnknownReporterError } = await import('./report/reporters/reporters.js');
  if (!Object.hasOwn(REPORTERS, reporter)) throw createUnknownReporterError(reporter, Object.keys(REPORTERS));
  const rendered = (await REPORTERS[reporter]())(report, { color, columns, projectDirectory: projectFolder });
  return typeof rendered === 'string' ? rendered : rendered.text;
}
