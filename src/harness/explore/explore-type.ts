import type { ExploredWorkflow } from '../../core/exploration/exploration-report.js';
import type { TaskFailure } from '../../core/exploration/generated-run.js';
import type { RunChoices } from '../../core/simulation/choices.js';
import { hashText } from '../../core/simulation/random.js';
import { isBreakingStatus, STATUSES, type Status } from '../../core/status.js';
import { truncateText } from '../../core/text.js';
import { ChildProcessCrashedError } from '../process/child-process.js';
import { continueGeneratedRuns } from './continue-generated.js';
import type { ExplorableBuild } from './explorable-build.js';
import { type FoundRun, RunSearch, type RunSearchOptions, type TypeCoverage } from './run-search.js';

/** The share of a type's run budget without progress after which a search ends. */
const PLATEAU_SHARE = 0.075;
/** The share of it for the rollback direction, which can't fail a check, and for continuation. */
const ROLLBACK_SHARE = 0.4;
const CONTINUATION_SHARE = 0.03;
/** The runs of the rollback direction that reach a change are good starts for the other direction. */
const MAX_ROLLBACK_SEED_COUNT = 12;
const MAX_MESSAGE_LENGTH = 200;

export interface TypeTask
  extends Pick<RunSearchOptions, 'workflowType' | 'seeds' | 'acceptedIds' | 'fixCommand' | 'shouldStop'> {
  readonly build: ExplorableBuild;
  /** Without one, the build is explored against itself. */
  readonly baseline: ExplorableBuild | undefined;
  readonly isInBuild: boolean;
  readonly isInBaseline: boolean;
  /** The probes on the build's changed lines. */
  readonly changedProbes: ReadonlySet<number>;
  readonly seed: number;
  readonly maxRunCount: number;
  readonly continues: boolean;
  readonly rollsBack: boolean;
}

export interface TypeOutcome
  extends Pick<
    ExploredWorkflow,
    'status' | 'rollbackStatus' | 'runCount' | 'pathCount' | 'reason' | 'notes' | 'branches' | 'skipped'
  > {
  /** Worst first. */
  readonly found: readonly FoundRun[];
  readonly rollbackRun?: FoundRun | undefined;
  readonly declined?: { readonly patchIds: readonly string[]; readonly status: Status } | undefined;
}

/** Explores one workflow type in both directions, and continues the baseline's runs on the build. */
export async function exploreType(task: TypeTask): Promise<TypeOutcome> {
  const { workflowType, build, baseline = build, maxRunCount } = task;
  const [code, baselineCode] = await Promise.all([build.getCode(), baseline.getCode()]);
  const reachable = new Set(task.isInBuild ? code.listReachableProbes(workflowType) : []);
  const buildCoverage: TypeCoverage = { changed: reachable.intersection(task.changedProbes), executed: new Set() };
  const baselineCoverage: TypeCoverage =
    baseline === build ? buildCoverage : { changed: new Set(), executed: new Set() };
  const names = code.getReachableCode(workflowType).names.union(baselineCode.getReachableCode(workflowType).names);
  const searches: RunSearch[] = [];
  const runSearch = (direction: string, share: number, options: Partial<RunSearchOptions>): Promise<RunSearch> => {
    const search = new RunSearch({
      ...task,
      names,
      seed: hashText(`${task.seed} ${workflowType} ${direction}`),
      maxRunCount: Math.ceil(maxRunCount * share),
      plateauRunCount: Math.ceil(maxRunCount * share * PLATEAU_SHARE),
      source: build,
      target: baseline,
      coverage: [buildCoverage, baselineCoverage],
      reportsChanges: false,
      maxBreakCount: 1,
      ...options,
    });
    searches.push(search);
    return search.run();
  };

  const rollsBack = task.baseline && task.rollsBack && task.isInBuild;
  const rollback = rollsBack ? await runSearch('rollback', ROLLBACK_SHARE, { acceptedIds: new Set() }) : undefined;
  const rollbackSeeds = (rollback?.search.corpus ?? [])
    .filter(({ isNearChange }) => isNearChange)
    .map(({ choices }): RunChoices => choices);
  const pair = { source: baseline, target: build };
  const upgrade = task.isInBaseline
    ? await runSearch('upgrade', 1, {
        ...pair,
        seeds: [...task.seeds, ...rollbackSeeds.slice(-MAX_ROLLBACK_SEED_COUNT)],
        coverage: [baselineCoverage, buildCoverage],
        reportsChanges: true,
        maxBreakCount: undefined,
      })
    : undefined;

  let continuedRunCount = 0;
  if (upgrade && task.baseline && task.continues && !upgrade.crash) {
    const limits = { maxPointCount: Math.ceil(maxRunCount * CONTINUATION_SHARE), shouldStop: task.shouldStop };
    continuedRunCount = await continueGeneratedRuns(upgrade, pair, limits).catch((error) => {
      if (!(error instanceof ChildProcessCrashedError)) throw error;
      upgrade.crash = error;
      return 0;
    });
  }

  const baselinePatchIds = new Set([...(upgrade?.patchIds[0] ?? []), ...(rollback?.patchIds[1] ?? [])]);
  const newPatchIds = [...(rollback?.patchIds[0].difference(baselinePatchIds) ?? [])].sort();
  const declining =
    rollback?.breakCount && newPatchIds.length > 0 && task.isInBaseline
      ? await runSearch('declined', ROLLBACK_SHARE, { acceptedIds: new Set(), declinedPatchIds: newPatchIds })
      : undefined;

  const found = listFound(upgrade);
  const reason = upgrade && findUncheckedReason(upgrade, baseline.name);
  const status = getSearchStatus(upgrade);
  return {
    status,
    found,
    ...(status === 'unchecked' && { reason }),
    ...(!task.isInBaseline && { skipped: 'new' }),
    rollbackStatus: rollback && getSearchStatus(rollback),
    rollbackRun: listFound(rollback)[0],
    declined: declining && { patchIds: newPatchIds, status: getSearchStatus(declining) },
    runCount: searches.reduce((sum, search) => sum + search.runCount, continuedRunCount),
    pathCount: (upgrade ?? rollback)?.search.paths.size ?? 0,
    notes: task.baseline ? listNotes(upgrade, rollback, baseline.name) : [],
    branches: { executed: reachable.intersection(buildCoverage.executed).size, total: reachable.size },
  };
}

/** A run that Temporal allows is left out where there is a break. */
function listFound(search: RunSearch | undefined): FoundRun[] {
  const found = [...(search?.found.values() ?? [])];
  const rank = ({ status, findings }: FoundRun): number =>
    (isBreakingStatus(status) ? STATUSES.length : 0) +
    STATUSES.indexOf(status) +
    (findings[0]?.kind === 'closed-run-differs' ? 0.5 : 0);
  const hasBreak = found.some(({ status }) => isBreakingStatus(status));
  return found.filter(({ status }) => !hasBreak || status !== 'changed').sort((a, b) => rank(b) - rank(a));
}

function getSearchStatus(search: RunSearch | undefined): Status {
  const status = listFound(search)[0]?.status ?? (search?.hasAllowedChange ? 'changed' : 'pass');
  const isUnchecked = search && search.breakCount === 0 && status !== 'error' && findUncheckedReason(search, '');
  return isUnchecked && !isBreakingStatus(status) ? 'unchecked' : status;
}

function formatFailure({ type, message, source }: TaskFailure): string {
  const location = source ? ` at ${source.file}:${source.line}` : '';
  return `${type || 'an error'}${location}: ${truncateText(message, MAX_MESSAGE_LENGTH)}`;
}

function findUncheckedReason(
  { crash, hasCompletedTask, sourceFailure, attemptCount, runCount }: RunSearch,
  buildName: string,
): string | undefined {
  if (crash) {
    const cause = crash.watchdogReport?.cause;
    return `A generated run ${cause === 'out-of-memory' ? 'ran out of memory' : cause === 'never-yields' ? 'did not yield' : cause ? 'made no progress' : `ended its process with ${crash.exitReason}`}, so the search stopped.`;
  }
  if (hasCompletedTask) return undefined;
  if (attemptCount === 0) return 'The time budget ended before its first run.';
  if (runCount === 0) return 'The payload converter or the limits of a server refuse every generated run.';
  const failure = sourceFailure ? ` The first threw ${formatFailure(sourceFailure)}` : '';
  return `No generated run completed a workflow task on ${buildName}. A history or a scenario of this type would give the search a valid input.${failure}`;
}

function listNotes(upgrade: RunSearch | undefined, rollback: RunSearch | undefined, baselineName: string): string[] {
  const notes: string[] = [];
  const [baselineFailure, buildFailure] = [
    upgrade?.hasCompletedTask ? upgrade.sourceFailure : undefined,
    rollback?.sourceFailure,
  ];
  if (baselineFailure)
    notes.push(`A generated run already fails on ${baselineName}, with ${formatFailure(baselineFailure)}`);
  else if (buildFailure) notes.push(`A new run can fail on this build, with ${formatFailure(buildFailure)}`);
  if (upgrade?.hasSourceNondeterminism)
    notes.push(
      `${baselineName} does not replay one of its own runs. \`replay-check explore\` with no baseline shows such runs.`,
    );
  const calledIds = new Set([...(upgrade?.patchIds[1] ?? []), ...(rollback?.patchIds[0] ?? [])]);
  for (const id of upgrade?.breakCount === 0 ? upgrade.patchIds[0].difference(calledIds) : [])
    notes.push(
      `This build no longer calls patched(${JSON.stringify(id)}), so runs on its old side were not generated. \`replay-check patches\` checks that none is left.`,
    );
  return notes;
}
