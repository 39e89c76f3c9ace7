import { availableParallelism } from 'node:os';
import type { HistoryAnalysis } from '../../core/check/history-analysis.js';
import { getErrorMessage } from '../../core/error.js';
import type { Exploration } from '../../core/exploration/exploration-report.js';
import type { Finding } from '../../core/finding.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import type { HistorySource } from '../../core/history/history.js';
import { isBreakingStatus } from '../../core/status.js';
import type { CheckedBuild } from '../check/checked-builds.js';
import type { AnalysisExtension, Checker } from '../check/checker.js';
import { ChildProcessCrashedError } from '../process/child-process.js';
import type { Project } from '../project/project.js';
import type { AnalyzeOptions } from '../replay/replay-settings.js';
import type { AnalyzedHistory } from '../replay/replayer.js';
import { ExplorableBuild } from './explorable-build.js';
import type { ExplorerOptions } from './explorer-options.js';
import type { SeedHistories } from './run-seeds.js';

/** With more histories than this, one open run of each group is continued, as for runs from a server. */
const MAX_UNGROUPED_HISTORY_COUNT = 200;

/**
 * Generates runs of the builds of a check, and continues its open histories. It sees each history that
 * `checker` checks from now on, so call `explore` after those.
 */
export class Explorer implements AnalysisExtension {
  readonly analyzeOptions: AnalyzeOptions;
  readonly #project: Project;
  readonly #checkedBuilds: readonly CheckedBuild[];
  readonly #options: ExplorerOptions;
  readonly #findingsByGroup = new Map<string, Promise<Finding[]>>();
  readonly #onAbort = (): void => void this[Symbol.asyncDispose]();
  #builds: Promise<(ExplorableBuild | undefined)[]> | undefined;
  #seeds: Promise<SeedHistories> | undefined;

  constructor(project: Project, checker: Checker, options: ExplorerOptions) {
    const { builds } = checker;
    this.#project = project;
    this.#checkedBuilds = builds;
    this.#options = options;
    const hasBaseline = builds.some(({ role }) => role === 'baseline');
    this.analyzeOptions = { summarize: !hasBaseline ? 'pending' : options.continuation === false ? 'steps' : 'shapes' };
    checker.setExtension(this);
    options.signal?.addEventListener('abort', this.#onAbort);
  }

  /** Adds the findings of an open run's future to its analyses, one per build. */
  async extendAnalyses(analyzed: readonly AnalyzedHistory[]): Promise<HistoryAnalysis[]> {
    const baselineIndex = this.#checkedBuilds.findIndex(({ role }) => role === 'baseline');
    const isReplayed = (history: AnalyzedHistory | undefined): boolean =>
      Boolean(history?.analysis.summary) && !isBreakingStatus(getFindingsStatus(history?.analysis.findings ?? []));
    const baselineIndexOfRun = isReplayed(analyzed[baselineIndex]) ? baselineIndex : undefined;
    const known = analyzed.find(({ analysis }) => analysis.summary);
    if (baselineIndex >= 0 && known) await this.addSeedHistory(known);

    return Promise.all(
      analyzed.map(async (history, index) => {
        const { summary, ...analysis } = history.analysis;
        const isContinued =
          this.#options.continuation !== false && index !== baselineIndex && analysis.open && !analysis.stuck;
        if (!isContinued || !isReplayed(history) || this.#checkedBuilds[index]?.role === 'baseline') return analysis;
        const findings = await this.#findFutureFindings(history, index, baselineIndexOfRun).catch((error) => {
          this.#options.signal?.throwIfAborted();
          return [createContinuationError(error, history.source)];
        });
        const isWorse = isBreakingStatus(getFindingsStatus(findings));
        return {
          ...analysis,
          findings: isWorse ? [...findings, ...analysis.findings] : [...analysis.findings, ...findings],
        };
      }),
    );
  }

  /** Lets the search start from a history, whose analysis has a summary. */
  async addSeedHistory({ source, analysis: { workflowType, summary } }: AnalyzedHistory): Promise<void> {
    if (summary) (await this.#getSeeds()).addHistory(workflowType, summary.groupKey, source);
  }

  /** Explores each build against each baseline, or against itself. Resolves to nothing if a build can't run. */
  async explore(): Promise<Exploration | undefined> {
    const builds = await this.#getBuilds();
    if (builds.includes(undefined)) return undefined;
    const { exploreBuilds } = await import('./explore-builds.js');
    try {
      return await exploreBuilds(this.#project, builds as ExplorableBuild[], await this.#getSeeds(), this.#options);
    } finally {
      this.#options.signal?.throwIfAborted();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#options.signal?.removeEventListener('abort', this.#onAbort);
    if (this.#options.explorableBuilds) return;
    await Promise.all(((await this.#builds) ?? []).map((build) => build?.close()));
  }

  async #findFutureFindings(
    { source, analysis }: AnalyzedHistory,
    index: number,
    baselineIndex: number | undefined,
  ): Promise<Finding[]> {
    const { summary, workflowType } = analysis;
    if (!summary || (baselineIndex === undefined && summary.pendingActivities.length === 0)) return [];
    const builds = await this.#getBuilds();
    const [build, baseline] = [builds[index], builds[baselineIndex ?? -1]];
    if (!build) return [];
    const { checkPendingActivities } = await import('./continue-history.js');
    const pending = await checkPendingActivities(summary, build, baseline);
    if (!baseline || this.#project.config.explore?.exclude?.includes(workflowType)) return pending;

    const isGrouped = source.confidential || (this.#options.expected ?? Infinity) > MAX_UNGROUPED_HISTORY_COUNT;
    const continueRun = (): Promise<Finding[]> => this.#continueRun(source, workflowType, build, baseline);
    return [
      ...pending,
      ...(await (isGrouped
        ? this.#findingsByGroup.getOrInsertComputed(`${index} ${summary.groupKey}`, continueRun)
        : continueRun())),
    ];
  }

  async #continueRun(
    source: HistorySource,
    workflowType: string,
    build: ExplorableBuild,
    baseline: ExplorableBuild,
  ): Promise<Finding[]> {
    if (await build.hasSameBehavior(baseline, workflowType)) return [];
    const [{ continueHistory }, { createSearchContext }] = await Promise.all([
      import('./continue-history.js'),
      import('./continue-run.js'),
    ]);
    return continueHistory(source, build, baseline, createSearchContext(workflowType));
  }

  #getSeeds(): Promise<SeedHistories> {
    this.#seeds ??= import('./run-seeds.js').then(({ SeedHistories }) => new SeedHistories());
    return this.#seeds;
  }

  #getBuilds(): Promise<(ExplorableBuild | undefined)[]> {
    const { concurrency = availableParallelism(), signal, explorableBuilds = new Map() } = this.#options;
    const processCount = Math.max(Math.floor(concurrency / Math.min(this.#checkedBuilds.length, 2)), 1);
    this.#builds ??= Promise.all(
      this.#checkedBuilds.map(async (build) => {
        const { replayer } = build;
        const bundled = await replayer?.pool.started.then(
          () => replayer.pool.bundled,
          () => undefined,
        );
        if (!replayer || !bundled) return undefined;
        return explorableBuilds.getOrInsertComputed(
          replayer,
          () => new ExplorableBuild({ ...build, replayer }, bundled, processCount, signal),
        );
      }),
    );
    return this.#builds;
  }
}

/** An error from a converter can quote a payload, so its message is left out for a run from a server. */
function createContinuationError(error: unknown, { confidential }: HistorySource): Finding {
  const reason = confidential && !(error instanceof ChildProcessCrashedError) ? '' : ` ${getErrorMessage(error)}`;
  return {
    kind: 'replay-crashed',
    message: `The history replays, but the run could not be continued.${reason}`,
    fix: 'Look for a loop in the code that the run executes next. --no-continue checks only its past.',
  };
}
