import { availableParallelism } from 'node:os';
import { computeResults } from '../../core/check/compute-results.js';
import { ControlSelector } from '../../core/check/control.js';
import { AGENT_EVENT_TYPES } from '../../core/check/event.js';
import type { ExpectationMatcher, HistoryScope } from '../../core/check/expectations.js';
import { type FinalizeOptions, finalizeReport, type ReportDraft } from '../../core/check/finalize-report.js';
import { createFailedAnalysis, type HistoryAnalysis, UNKNOWN_RUN } from '../../core/check/history-analysis.js';
import type { BuildReport, ControlResult, Report, Result } from '../../core/check/report.js';
import type { Problem } from '../../core/error.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import type { HistorySource } from '../../core/history/history.js';
import type { PlannedBuild, Project } from '../project/project.js';
import type { BundledBuild } from '../replay/replay-service.js';
import type { AnalyzeOptions } from '../replay/replay-settings.js';
import type { AnalyzedHistory } from '../replay/replayer.js';
import {
  type CheckedBuild,
  createBuildError,
  describeBuild,
  type OpenBuildsOptions,
  openBuilds,
} from './checked-builds.js';

export type { CheckedBuild };

/** Enough sources in progress that no process waits for the parent. */
const PENDING_SOURCES_PER_PROCESS = 8;

export interface CheckerOptions extends Omit<OpenBuildsOptions, 'concurrency'> {
  /** `changed` fails too. By default, the config's `strict`. */
  readonly strict?: boolean | undefined;
  /** The `fix` command line that findings advise. */
  readonly fixCommand?: string | undefined;
  /** The number of replay processes, shared between the builds. By default, one per core. */
  readonly concurrency?: number | undefined;
}

/** A result, with the source and the analysis that it was computed from. */
export interface CheckedHistory extends AnalyzedHistory {
  readonly result: Result;
}

/** A source of which only some histories belong to the checker's worker. */
export type RoutedSource = HistorySource & { readonly historyIndexes?: readonly number[] };

/** Returns a history for the control to replay, or `undefined` if it no longer exists. */
export type SourceLoader = () => HistorySource | undefined | Promise<HistorySource | undefined>;

/** Adds to the analyses of each history before its results are computed. */
export interface AnalysisExtension {
  readonly analyzeOptions: AnalyzeOptions;
  /** `analyzed` and the returned list have one entry per build. */
  extendAnalyses(analyzed: readonly AnalyzedHistory[]): Promise<HistoryAnalysis[]>;
}

/** Replays histories on a set of builds, and turns the analyses into results and a report. */
export class Checker {
  readonly builds: readonly CheckedBuild[];
  readonly #options: CheckerOptions & { readonly concurrency: number; readonly strict: boolean };
  readonly #expectations: ExpectationMatcher | undefined;
  readonly #controlSelector: ControlSelector<SourceLoader>;
  readonly #startedAt: number;
  readonly #onAbort = (): void => void this.close();
  #extension: AnalysisExtension | undefined;

  static async open(
    project: Project,
    plannedBuilds: readonly PlannedBuild[],
    options: CheckerOptions,
  ): Promise<Checker> {
    const startedAt = performance.now();
    const concurrency = options.concurrency ?? availableParallelism();
    const builds = await openBuilds(project, plannedBuilds, { ...options, concurrency });
    return Checker.fromBuilds(project, builds, options, startedAt);
  }

  /** A checker of builds that are already open. Its `close` and `options.signal` close them. */
  static async fromBuilds(
    project: Project,
    builds: readonly CheckedBuild[],
    options: CheckerOptions,
    startedAt = performance.now(),
  ): Promise<Checker> {
    const { expect } = project.config;
    const expectations = expect && new (await import('../../core/check/expectations.js')).ExpectationMatcher(expect);
    const concurrency = options.concurrency ?? availableParallelism();
    return new Checker(project, builds, { ...options, concurrency }, expectations, startedAt);
  }

  private constructor(
    { config }: Project,
    builds: readonly CheckedBuild[],
    options: CheckerOptions & { readonly concurrency: number },
    expectations: ExpectationMatcher | undefined,
    startedAt: number,
  ) {
    this.builds = builds;
    this.#options = { ...options, strict: options.strict ?? config.strict ?? false };
    this.#expectations = expectations;
    this.#controlSelector = new ControlSelector(config.control);
    this.#startedAt = startedAt;
    if (options.signal?.aborted) this.#onAbort();
    options.signal?.addEventListener('abort', this.#onAbort);
  }

  get #primaryBuild(): CheckedBuild | undefined {
    return this.builds.find(({ role }) => role === 'checked') ?? this.builds[0];
  }

  /** The bundle of the first checked build. Rejects if that build can't be bundled. */
  async getPrimaryBundle(): Promise<BundledBuild | undefined> {
    return this.#primaryBuild?.replayer?.pool.bundled;
  }

  /** The task queue, namespace and deployment in the first checked build's worker options. Rejects if they don't load. */
  async getPrimaryWorkerSettings(): Promise<BundledBuild['worker'] | undefined> {
    return this.#primaryBuild?.replayer?.pool.loaded;
  }

  /** Waits until each build has started or failed. Resolves to whether all can run. */
  async waitForBuilds(): Promise<boolean> {
    await Promise.allSettled(this.builds.map(({ replayer }) => replayer?.pool.bundled));
    this.#options.signal?.throwIfAborted();
    return this.builds.every(({ problem }) => !problem);
  }

  /** Throws the problem of the first build that is known to have failed. */
  assertBuildsUsable(): void {
    this.#options.signal?.throwIfAborted();
    for (const { name, problem } of this.builds) if (problem) throw createBuildError(name, problem);
  }

  setExtension(extension: AnalysisExtension): void {
    this.#extension = extension;
  }

  /** Checks each history of `source` on each build. */
  async check(source: RoutedSource, requestedOptions?: AnalyzeOptions): Promise<CheckedHistory[]> {
    const { events, showPayloads, signal } = this.#options;
    const options = {
      ...this.#extension?.analyzeOptions,
      ...requestedOptions,
      agentEvents: events?.hasListener(AGENT_EVENT_TYPES) ?? false,
    };
    const historiesByBuild = await Promise.all(
      this.builds.map(
        ({ replayer, problem }) =>
          replayer?.analyzeSource(source, options) ?? [
            { source, analysis: createFailedAnalysis(UNKNOWN_RUN, 'build-problem', problem as Problem) },
          ],
      ),
    );
    signal?.throwIfAborted();
    if (options.agentEvents) {
      const { collectAgentEvents } = await import('./agent-events.js');
      for (const event of collectAgentEvents(source, historiesByBuild, showPayloads))
        events?.emit({ ...event, history: source.name });
    }

    const historyCount = Math.max(...historiesByBuild.map(({ length }) => length));
    const checked = Array.from({ length: historyCount }, async (_, index) => {
      if (historyCount > 1 && source.historyIndexes?.includes(index) === false) return [];
      // A build that can't run returns one analysis for the whole source.
      const analyzed = historiesByBuild.map((histories) => (histories[index] ?? histories[0]) as AnalyzedHistory);
      const analyses = (await this.#extension?.extendAnalyses(analyzed)) ?? analyzed.map(({ analysis }) => analysis);
      const results = this.evaluateAnalyses(
        { history: source.name, ...(historyCount > 1 && { index }) },
        analyses,
        (buildIndex) => () => analyzed[buildIndex]?.source,
      );
      return analyzed.map((history, buildIndex) => ({
        ...history,
        analysis: analyses[buildIndex] as HistoryAnalysis,
        result: results[buildIndex] as Result,
      }));
    });
    return (await Promise.all(checked)).flat();
  }

  /**
   * Computes and emits the results of one history from its analyses, one per build, wherever those were made. It
   * applies the expectations, and offers the history to the control.
   */
  evaluateAnalyses(
    historyKey: Pick<Result, 'history' | 'index'>,
    analyses: readonly HistoryAnalysis[],
    getSourceLoader: (buildIndex: number) => SourceLoader,
  ): Result[] {
    const entries = this.builds.map((build, index) => ({ build, analysis: analyses[index] as HistoryAnalysis }));
    return computeResults(entries, historyKey, this.#options).map((computed, index) => {
      const result = this.#expectations?.apply(computed) ?? computed;
      this.#controlSelector.addCandidate(result, analyses[index]?.renamable, getSourceLoader(index));
      this.#options.events?.emit({ type: 'result', result });
      return result;
    });
  }

  /** Checks sources concurrently. `onChecked` returns `false` to stop. Resolves to whether every source was reported. */
  async checkAll(
    sources: Iterable<HistorySource> | AsyncIterable<HistorySource>,
    onChecked: (checked: CheckedHistory[]) => unknown,
    options?: AnalyzeOptions,
  ): Promise<boolean> {
    const iterator = (async function* () {
      yield* sources;
    })();
    let isComplete = true;
    let isStopped = false;
    const consumeSources = async (): Promise<void> => {
      for await (const source of iterator) {
        const checked = isStopped ? undefined : await this.check(source, options);
        isComplete &&= !isStopped;
        if (isStopped || !checked) return;
        isStopped = onChecked(checked) === false;
      }
    };
    const consumerCount = PENDING_SOURCES_PER_PROCESS * Math.max(this.#options.concurrency, 2);
    await Promise.all(Array.from({ length: consumerCount }, consumeSources));
    return isComplete;
  }

  /** Runs the controls, and returns the builds' entries in a report. */
  reportBuilds(): Promise<BuildReport[]> {
    return Promise.all(
      this.builds.map(async (build) => {
        const control = await this.#runControl(build);
        return { ...(await describeBuild(build)), control };
      }),
    );
  }

  /** Creates the report of `results`, which this checker computed. */
  async report(
    results: readonly Result[],
    scope: HistoryScope,
    { allowEmpty, isPartial, ...reportFields }: Partial<ReportDraft> & FinalizeOptions = {},
  ): Promise<Report> {
    const builds = reportFields.builds ?? (await this.reportBuilds());
    this.#options.signal?.throwIfAborted();
    const usableNames = builds.filter(({ problem }) => !problem).map(({ name }) => name);
    const expectations = this.#expectations?.createReports(usableNames, reportFields.bailed ? 'part' : scope) ?? [];
    if (reportFields.exploration)
      expectations.push(...(this.#expectations?.createBreakReports(reportFields.exploration) ?? []));
    const durationMs = Math.round(performance.now() - this.#startedAt);
    return finalizeReport(
      { builds, results, problems: [], expectations, durationMs, ...reportFields },
      { allowEmpty, isPartial },
    );
  }

  async close(): Promise<void> {
    this.#options.signal?.removeEventListener('abort', this.#onAbort);
    await Promise.all(this.builds.map(({ replayer }) => replayer?.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #runControl({ name, replayer }: CheckedBuild): Promise<ControlResult | undefined> {
    const candidate = this.#controlSelector.getCandidate(name);
    const source = await candidate?.source();
    const [renamed] = (source && (await replayer?.analyzeSource(source, { control: true }))) || [];
    if (!candidate || !renamed) return undefined;
    return { history: candidate.history, step: candidate.step, status: getFindingsStatus(renamed.analysis.findings) };
  }
}
