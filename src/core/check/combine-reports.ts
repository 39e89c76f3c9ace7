import type { Problem } from '../error.js';
import type { ChangedFile, Exploration } from '../exploration/exploration-report.js';
import { getWorstExitCode, isBreakingStatus } from '../status.js';
import { compareText } from '../text.js';
import { finalizeReport } from './finalize-report.js';
import type { BuildReport, ExpectationReport, Report, Result, RunSelectionSummary, WorkerReport } from './report.js';

/** What one worker's run of a command returned. */
export interface WorkerOutcome<Output> {
  readonly worker: string;
  readonly output: Output;
}

export interface CombineOptions extends Pick<Report, 'shard' | 'durationMs'> {
  /** Workers that had neither a history to replay nor a change to explore. */
  readonly skippedWorkers?: readonly WorkerReport[];
  /** Warnings about the set of workers. The first checked build shows them. */
  readonly warnings?: readonly string[];
  /** Problems that belong to no worker. */
  readonly problems?: readonly Problem[];
  readonly allowEmpty?: boolean | undefined;
  /** Some workers did not run, so an expectation that matched nothing can still hold. */
  readonly isPartial?: boolean;
  readonly bailed?: boolean;
}

/** Joins the reports of a project's workers into one, with one entry in `builds` per build name. */
export function combineWorkerReports(outcomes: readonly WorkerOutcome<Report>[], options: CombineOptions): Report {
  const { skippedWorkers = [], problems = [], shard, durationMs } = options;
  const reports = outcomes.map(({ output }) => output);
  const workers = [
    ...outcomes.map(({ worker, output }) => ({ name: worker, builds: output.builds })),
    ...skippedWorkers,
  ];
  workers.sort((a, b) => compareText(a.name, b.name));
  const bailed = options.bailed || reports.some((report) => report.bailed);
  const isComplete = !options.isPartial && !bailed && reports.every(({ builds }) => !builds.some((b) => b.problem));
  const selections = reports.flatMap(({ selection }) => selection ?? []);
  const explorations = outcomes.flatMap(({ worker, output: { exploration } }) =>
    exploration ? { ...exploration, workflows: exploration.workflows.map((entry) => ({ ...entry, worker })) } : [],
  );
  return finalizeReport(
    {
      builds: addWarnings(combineWorkerBuilds(workers), options.warnings ?? []),
      workers,
      results: outcomes.flatMap(({ worker, output }) => output.results.map((result) => ({ ...result, worker }))),
      problems: [...problems, ...outcomes.flatMap(listWorkerProblems)],
      expectations: combineExpectations(reports, isComplete),
      durationMs,
      ...(explorations.length > 0 && { exploration: combineExplorations(explorations) }),
      ...combineSchedules(outcomes.map(({ worker, output }) => ({ ...output, worker }))),
      ...(selections.length > 0 && { selection: combineSelections(selections) }),
      ...(shard && { shard }),
      ...(bailed && { bailed }),
    },
    {
      isPartial: !isComplete,
      allowEmpty: options.allowEmpty || problems.length > 0 || reports.some((report) => report.problems.length > 0),
    },
  );
}

function addWarnings(builds: readonly BuildReport[], warnings: readonly string[]): BuildReport[] {
  const target = builds.find(({ role }) => role !== 'baseline');
  return builds.map((build) => (build === target ? { ...build, warnings: [...warnings, ...build.warnings] } : build));
}

export function prefixProblem(worker: string, problem: Problem): Problem {
  return { ...problem, message: `Worker ${worker}: ${problem.message}` };
}

/** `finalizeReport` derives the control's problem again. */
function listWorkerProblems({ worker, output }: WorkerOutcome<Report>): Problem[] {
  return output.problems.filter(({ code }) => code !== 'control-passed').map((item) => prefixProblem(worker, item));
}

/** For each build name, the union of what the workers' builds of that name contain. */
export function combineWorkerBuilds(workers: readonly WorkerReport[]): BuildReport[] {
  const entries = workers.flatMap(({ name, builds }) => builds.map((build) => ({ worker: name, build })));
  return [...Map.groupBy(entries, ({ build }) => build.name).values()].map((group) => {
    const builds = group.map(({ build }) => build);
    const collectUnique = (getValues: (build: BuildReport) => readonly string[]): string[] =>
      [...new Set(builds.flatMap(getValues))].sort(compareText);
    const packageNames = collectUnique(({ packages }) => Object.keys(packages));
    const controls = builds.flatMap(({ control }) => control ?? []);
    const problems = group.flatMap(({ worker, build }) => (build.problem ? prefixProblem(worker, build.problem) : []));
    const warnings = Map.groupBy(
      group.flatMap(({ worker, build }) => build.warnings.map((text) => ({ worker, text }))),
      ({ text }) => text,
    );
    return {
      ...((builds.find(({ problem }) => !problem) ?? builds[0]) as BuildReport),
      sdk: collectUnique(({ sdk }) => (sdk ? [sdk] : [])).join(', '),
      plugins: collectUnique(({ plugins }) => plugins),
      packages: Object.fromEntries(packageNames.map((name) => [name, collectUnique((b) => b.packages[name] ?? [])])),
      warnings: [...warnings].map(([text, sources]) => `${sources.map(({ worker }) => worker).join(', ')}: ${text}`),
      workflowTypes: collectUnique(({ workflowTypes }) => workflowTypes),
      control: controls.find(({ status }) => !isBreakingStatus(status)) ?? controls[0],
      problem: problems[0] && { ...problems[0], message: problems.map(({ message }) => message).join('\n') },
    };
  });
}

/** One worker can see none of what another finds, so only the sums show whether an expectation is stale. */
function combineExpectations(reports: readonly Report[], isComplete: boolean): ExpectationReport[] {
  const keyedEntries = reports.flatMap(({ expectations }) => {
    const occurrenceCounts = new Map<string, number>();
    return expectations.map((entry) => {
      const key = JSON.stringify([entry.reason, entry.build, entry.history, entry.break]);
      const occurrence = occurrenceCounts.set(key, (occurrenceCounts.get(key) ?? 0) + 1).get(key);
      return { key: `${key} ${occurrence}`, entry };
    });
  });
  return [...Map.groupBy(keyedEntries, ({ key }) => key).values()].map((group) => {
    const entries = group.map(({ entry }) => entry);
    return sumExpectationReports(
      entries,
      entries.some(({ stale, selected }) => stale && (isComplete || selected > 0)),
    );
  });
}

/** Adds up the reports of one expectation from several parts of a check. */
export function sumExpectationReports(entries: readonly ExpectationReport[], isDisproved: boolean): ExpectationReport {
  const first = entries[0] as ExpectationReport;
  const selected = entries.reduce((sum, entry) => sum + entry.selected, 0);
  const accepted = entries.reduce((sum, entry) => sum + entry.accepted, 0);
  return { ...first, selected, accepted, stale: first.break === undefined && accepted === 0 && isDisproved };
}

/** Joins the explorations of several workers or shards. A changed line is executed if any of them executed it. */
export function combineExplorations(explorations: readonly Exploration[], isStrict = false): Exploration {
  const workflows = explorations.flatMap((exploration) => exploration.workflows);
  const filesByKey = Map.groupBy(
    explorations.flatMap((exploration) => exploration.changedFiles),
    ({ build, file }) => `${file}\0${build}`,
  );
  const changedFiles = [...filesByKey].sort(([a], [b]) => compareText(a, b)).map(([, files]) => combineLines(files));
  const hasUnexecutedLine = changedFiles.some(({ lines }) => lines.some(({ executed }) => executed === false));
  // A part that failed with no failing workflow was strict.
  const failsOnLines = hasUnexecutedLine && (isStrict || explorations.some(({ exit }) => exit > 0));
  return {
    seed: explorations[0]?.seed ?? 0,
    workflows: workflows.toSorted((a, b) => compareText(a.workflowType, b.workflowType)),
    changedFiles,
    ...(explorations.some(({ limitedBy }) => limitedBy) && { limitedBy: 'time' }),
    exit: getWorstExitCode([failsOnLines ? 1 : 0, ...workflows.map(({ exit }) => exit)]),
  };
}

function combineLines(files: readonly ChangedFile[]): ChangedFile {
  const entriesByLine = Map.groupBy(
    files.flatMap(({ lines }) => lines),
    ({ line }) => line,
  );
  const lines = [...entriesByLine.values()].flatMap(
    (entries) =>
      entries.find(({ executed }) => executed) ?? entries.find((e) => e.executed === false) ?? entries[0] ?? [],
  );
  return { ...(files[0] as ChangedFile), lines: lines.sort((a, b) => a.line - b.line) };
}

/** The `schedules` field for several workers or shards. */
export function combineSchedules(
  parts: readonly (Pick<Report, 'schedules'> & Pick<Result, 'worker'>)[],
): Pick<Report, 'schedules'> {
  if (!parts.some(({ schedules }) => schedules)) return {};
  const problem = parts.find(({ schedules }) => schedules?.problem)?.schedules?.problem;
  const results = parts.flatMap(
    ({ schedules, worker }) => schedules?.results.map((result) => (worker ? { ...result, worker } : result)) ?? [],
  );
  return { schedules: { results, ...(problem && { problem }) } };
}

/** Each worker counts only its own runs. */
export function combineSelections(selections: readonly RunSelectionSummary[]): RunSelectionSummary {
  const sum = (key: 'matching' | 'checked' | 'pinned' | 'gone'): number =>
    selections.reduce((total, selection) => total + selection[key], 0);
  const queries = [...new Set(selections.map(({ query }) => query))];
  const limits = selections.flatMap(({ limitedBy }) => limitedBy ?? []);
  return {
    query: queries.length > 1 ? queries.map((query) => `(${query})`).join(' OR ') : (queries[0] ?? ''),
    matching: sum('matching'),
    checked: sum('checked'),
    pinned: sum('pinned'),
    gone: sum('gone'),
    ...(limits.length > 0 && { limitedBy: limits.includes('time') ? 'time' : limits[0] }),
  };
}
