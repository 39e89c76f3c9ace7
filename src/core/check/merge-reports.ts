import { type Problem, ReplayCheckError } from '../error.js';
import { isInShard } from '../shard.js';
import { isBreakingStatus } from '../status.js';
import { compareText } from '../text.js';
import {
  combineExplorations,
  combineSchedules,
  combineWorkerBuilds,
  sumExpectationReports,
} from './combine-reports.js';
import { computeControlRank } from './control.js';
import { finalizeReport } from './finalize-report.js';
import type {
  BuildReport,
  ControlResult,
  ExpectationReport,
  HistoryScope,
  Report,
  Result,
  RunSelectionSummary,
  ShardMetadata,
  WorkerReport,
} from './report.js';

/** The report of one shard, and the file that it was read from. */
export interface ShardReport {
  readonly name: string;
  readonly report: Report;
}

const BUILD_IDENTITY_KEYS = ['role', 'sdk', 'revision', 'ungate', 'declinePatches', 'plugins', 'packages'] as const;
const MAX_LISTED_MISSING_SHARDS = 10;

/** The report that one check would have given. A missing shard is a problem in it; one that does not belong throws. */
export function mergeReports(shardReports: readonly ShardReport[], { allowEmpty = false } = {}): Report {
  const [only] = shardReports;
  if (!only)
    throw new ReplayCheckError('no-reports', 'No report is given.', { next: 'Name the JSON report of each shard.' });
  if (shardReports.length === 1 && !only.report.shard) return only.report;
  const parts = shardReports.toSorted((a, b) => getShardMetadata(a).index - getShardMetadata(b).index);
  const first = parts[0] as ShardReport;
  for (const [position, part] of parts.entries()) assertSameCheck(part, first, parts[position - 1]);

  const reports = parts.map(({ report }) => report);
  const results = reports.flatMap((report) => report.results);
  const workers = first.report.workers?.map(
    (worker, index): WorkerReport => ({
      ...worker,
      builds: mergeBuilds(parts, (report) => report.workers?.[index]?.builds ?? [], results),
    }),
  );
  const builds = workers
    ? combineWorkerBuilds(workers).map((build, index) => ({
        ...build,
        warnings: first.report.builds[index]?.warnings ?? [],
      }))
    : mergeBuilds(parts, (report) => report.builds, results);
  const explorations = reports.flatMap(({ exploration }) => exploration ?? []);
  const [fingerprinted, ...others] = parts.filter((part) => getShardMetadata(part).fingerprint);
  const mismatched =
    fingerprinted &&
    others.find((part) => getShardMetadata(part).fingerprint !== getShardMetadata(fingerprinted).fingerprint);
  if (mismatched)
    throw createForeignShardError(
      `${fingerprinted.name} and ${mismatched.name} differ in their code, worker options, config or replay-check.`,
    );
  const missing = findMissingShardProblems(parts);
  const bailed = reports.some((report) => report.bailed);
  const selections = reports.flatMap(({ selection }) => selection ?? []);
  const whole = missing.length === 0 && !bailed && selections.length === 0;
  // `finalizeReport` derives the controls' problems again.
  const problems = reports.flatMap((report) => report.problems).filter(({ code }) => code !== 'control-passed');
  return finalizeReport(
    {
      builds,
      ...(workers && { workers }),
      ...(explorations.length > 0 && {
        exploration: combineExplorations(explorations, getShardMetadata(first).strict),
      }),
      results,
      problems: [...missing, ...new Map(problems.map((problem) => [problem.message, problem])).values()],
      expectations: mergeExpectations(parts, whole ? (getShardMetadata(first).scope ?? 'given') : 'part'),
      durationMs: Math.max(...reports.map(({ durationMs }) => durationMs)),
      ...combineSchedules(reports),
      ...(selections.length > 0 && { selection: selections.reduce(mergeSelections) }),
      ...(bailed && { bailed }),
    },
    {
      isPartial: bailed,
      allowEmpty: allowEmpty || missing.length > 0 || (results.length === 0 && explorations.length > 0),
    },
  );
}

function createForeignShardError(message: string): ReplayCheckError {
  return new ReplayCheckError('foreign-shard', message, {
    next: 'Merge the shards of one check: the same code, config, histories and flags, with --shard 1/N to N/N.',
  });
}

function getShardMetadata({ name, report }: ShardReport): ShardMetadata {
  if (!report.shard) throw createForeignShardError(`${name} is the report of a whole check, not of a shard.`);
  return report.shard;
}

function assertSameCheck(part: ShardReport, first: ShardReport, previous: ShardReport | undefined): void {
  const shard = getShardMetadata(part);
  const assertEqual = (subject: string, getValue: (part: ShardReport) => unknown): void => {
    const [expected, actual] = [getValue(first), getValue(part)];
    if (expected !== actual)
      throw createForeignShardError(`${first.name} and ${part.name} differ in ${subject}: ${expected}, and ${actual}.`);
  };
  assertEqual('the number of shards', (item) => getShardMetadata(item).count);
  assertEqual('their builds', ({ report }) => report.builds.map(({ name }) => name).join(' + '));
  assertEqual('their workers', ({ report }) =>
    (report.workers ?? []).map(({ name, builds }) => `${name} (${builds.length} builds)`).join(' + '),
  );
  // A shard whose build does not run has not asked the server. An age in a query is counted from each shard's start.
  if (hasUsableBuilds(first) && hasUsableBuilds(part)) {
    assertEqual('exploration', ({ report }) => (report.exploration ? `seed ${report.exploration.seed}` : 'none'));
    assertEqual(
      'their input',
      ({ report }) => report.selection?.query.replace(/(?<=StartTime \S+ ')[^']+\.\d{3}Z/g, '…') ?? 'files',
    );
  }
  assertEqual('the set of files that they split', (item) => getShardMetadata(item).set);
  if (previous && getShardMetadata(previous).index === shard.index) {
    throw new ReplayCheckError(
      'doubled-shard',
      `${previous.name} and ${part.name} are both shard ${shard.index} of ${shard.count}.`,
      {
        next: 'Give each shard once. One of them may be left over from an earlier check.',
      },
    );
  }
  const foreignResult = part.report.results.find(({ history }) => !isInShard(history, shard));
  if (foreignResult)
    throw createForeignShardError(
      `${part.name} holds ${foreignResult.history}, which is not in shard ${shard.index} of ${shard.count}.`,
    );
}

function hasUsableBuilds({ report }: ShardReport): boolean {
  return report.builds.every(({ problem }) => !problem);
}

function findMissingShardProblems(parts: readonly ShardReport[]): Problem[] {
  const present = new Set(parts.map((part) => getShardMetadata(part).index));
  const { count } = getShardMetadata(parts[0] as ShardReport);
  const absent = count - present.size;
  if (absent === 0) return [];
  const named: number[] = [];
  for (let index = 1; named.length < Math.min(absent, MAX_LISTED_MISSING_SHARDS); index++)
    if (!present.has(index)) named.push(index);
  const list =
    named.map((index) => `${index}/${count}`).join(', ') +
    (absent > named.length ? ` and ${absent - named.length} more` : '');
  return [
    {
      code: 'missing-shard',
      message: absent === 1 ? `Shard ${list} is missing.` : `Shards ${list} are missing.`,
      next: 'Each shard must write its report with --reporter json=FILE, also when it fails, and under a name of its own.',
    },
  ];
}

function mergeBuilds(
  parts: readonly ShardReport[],
  getBuilds: (report: Report) => readonly BuildReport[],
  results: readonly Result[],
): BuildReport[] {
  return getBuilds((parts[0] as ShardReport).report).map((_, index) =>
    mergeBuild(parts, (report) => getBuilds(report)[index] as BuildReport, results),
  );
}

function mergeBuild(
  parts: readonly ShardReport[],
  getBuild: (report: Report) => BuildReport,
  results: readonly Result[],
): BuildReport {
  const all = parts.map(({ name, report }) => ({ name, build: getBuild(report) }));
  const usable = all.filter(({ build }) => !build.problem);
  const assertSameValue = (
    candidates: typeof all,
    key: (typeof BUILD_IDENTITY_KEYS)[number] | 'workflowTypes',
  ): void => {
    const serializeValue = ({ build }: (typeof all)[number]): string =>
      JSON.stringify((build as Partial<Record<typeof key, unknown>>)[key]);
    const [first] = candidates;
    const other = first && candidates.find((entry) => serializeValue(entry) !== serializeValue(first));
    if (!other) return;
    throw new ReplayCheckError(
      'different-builds',
      `${first.name} and ${other.name} are of different builds: ${first.build.name} differs in its ${key}.`,
      {
        next: 'Run every shard on the same commit, with the same installed packages.',
      },
    );
  };
  for (const key of BUILD_IDENTITY_KEYS) assertSameValue(usable, key);
  // A shard that replayed nothing has not loaded the workflows.
  const loaded = usable.filter(({ build }) => build.workflowTypes.length > 0);
  assertSameValue(loaded, 'workflowTypes');

  const { build } = (loaded[0] ?? usable[0] ?? all[0]) as (typeof all)[number];
  const control = chooseControl(
    all.flatMap((entry) => entry.build.control ?? []),
    results,
    getShardMetadata(parts[0] as ShardReport).control,
  );
  const problem = all.find((entry) => entry.build.problem)?.build.problem;
  return { ...build, ...(control && { control }), ...(problem && { problem }) };
}

/** Selects as a single check does, except that a control that passed always wins. */
function chooseControl(
  controls: readonly ControlResult[],
  results: readonly Result[],
  configured: string | undefined,
): ControlResult | undefined {
  const computeRank = ({ status, step, history }: ControlResult): string => {
    const sizes = results.flatMap((result) =>
      result.history === history && result.status === 'pass' ? result.events : [],
    );
    const events = sizes.reduce((minimum, size) => Math.min(minimum, size), 10 ** 9 - 1);
    return `${Number(isBreakingStatus(status))} ${computeControlRank(step, configured, { events, history })}`;
  };
  return controls
    .map((control) => ({ control, rank: computeRank(control) }))
    .sort((a, b) => compareText(a.rank, b.rank))[0]?.control;
}

/** One shard may see none of what another finds, so only the sums tell whether an expectation is stale. */
function mergeExpectations(parts: readonly ShardReport[], scope: HistoryScope): ExpectationReport[] {
  const usable = parts.filter(hasUsableBuilds);
  const [first = parts[0] as ShardReport] = usable;
  const getExpectationKey = ({ report }: ShardReport): string =>
    JSON.stringify(report.expectations.map(({ reason, build, history }) => [reason, build, history]));
  const other = usable.find((part) => getExpectationKey(part) !== getExpectationKey(first));
  if (other) throw createForeignShardError(`${first.name} and ${other.name} differ in the config's expectations.`);

  const counted = parts.filter((part) => getExpectationKey(part) === getExpectationKey(first));
  return first.report.expectations.map((_, index) => {
    const entries = counted.map(({ report }) => report.expectations[index] as ExpectationReport);
    const isComplete = usable.length === parts.length && parts.length === getShardMetadata(first).count;
    const isCovered = scope === 'all' || (scope === 'given' && entries.some(({ selected }) => selected > 0));
    const isDisproved = (isComplete && isCovered) || entries.some(({ stale }) => stale);
    return sumExpectationReports(entries, isDisproved);
  });
}

/** Each shard lists every matching run, and counts the rest for its own part. */
function mergeSelections(a: RunSelectionSummary, b: RunSelectionSummary): RunSelectionSummary {
  const limitedBy = b.limitedBy === 'time' ? b.limitedBy : (a.limitedBy ?? b.limitedBy);
  return {
    query: a.query,
    matching: Math.max(a.matching, b.matching),
    checked: a.checked + b.checked,
    pinned: a.pinned + b.pinned,
    gone: a.gone + b.gone,
    ...(limitedBy && { limitedBy }),
  };
}
