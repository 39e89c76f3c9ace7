import { availableParallelism } from 'node:os';
import type { Result } from '../../../core/check/report.js';
import type { ExploredWorkflow } from '../../../core/exploration/exploration-report.js';
import type { Finding } from '../../../core/finding.js';
import type { HistorySource } from '../../../core/history/history.js';
import { type CheckedBuild, createBuildError, openBuilds } from '../../check/checked-builds.js';
import { type CheckedHistory, Checker, type CheckerOptions } from '../../check/checker.js';
import type { ExplorableBuild } from '../../explore/explorable-build.js';
import { Explorer } from '../../explore/explorer.js';
import type { ExplorerOptions } from '../../explore/explorer-options.js';
import type { PlannedBuild, Project } from '../../project/project.js';
import type { Replayer } from '../../replay/replayer.js';

export interface RunCheckerOptions
  extends Pick<CheckerOptions, 'concurrency' | 'signal' | 'events' | 'remoteCodec' | 'showPayloads'>,
    Pick<ExplorerOptions, 'runs'> {}

export type OpenBuild = CheckedBuild & { readonly replayer: Replayer };

export interface RunCheckRequest extends Pick<ExplorerOptions, 'workflowTypes' | 'continuation' | 'rollback'> {
  readonly build: OpenBuild;
  /** With one, runs are generated too. */
  readonly baseline?: OpenBuild | undefined;
  listSources?(checker: Checker): Promise<Iterable<HistorySource> | AsyncIterable<HistorySource>>;
  onHistory?(history: CheckedHistory): void;
  onCounterexample?(workflowType: string, source: HistorySource): void;
}

/** Why a history or a workflow type fails. */
export function getFirstFinding({
  findings,
  status,
  ...rest
}: Result | ExploredWorkflow): Pick<Finding, 'message' | 'source'> {
  const counterexample =
    'counterexamples' in rest ? rest.counterexamples.find(({ expected }) => expected === undefined) : undefined;
  return (
    counterexample?.findings[0] ??
    findings[0] ?? { message: ('reason' in rest && rest.reason) || `Its status is ${status}.` }
  );
}

/** Checks and explores pairs of builds. A build's processes stay warm until it is closed. */
export class RunChecker {
  readonly #project: Project;
  readonly #options: RunCheckerOptions;
  readonly #replayers = new Set<Replayer>();
  readonly #explorableBuilds = new Map<Replayer, ExplorableBuild>();
  readonly #onAbort = (): void => void this[Symbol.asyncDispose]();

  constructor(project: Project, options: RunCheckerOptions) {
    this.#project = project;
    this.#options = options;
    options.signal?.addEventListener('abort', this.#onAbort);
  }

  /** Builds with the same code share one bundle. Rejects if one can't run. */
  async openBuilds(plannedBuilds: readonly PlannedBuild[]): Promise<OpenBuild[]> {
    const { concurrency = availableParallelism(), signal } = this.#options;
    const builds = await openBuilds(this.#project, plannedBuilds, { ...this.#options, concurrency, expected: 0 });
    for (const { replayer } of builds) if (replayer) this.#replayers.add(replayer);
    if (!signal?.aborted) await Promise.allSettled(builds.map(({ replayer }) => replayer?.listWorkflowTypes()));
    const failed = builds.find(({ problem }) => problem);
    if (failed || signal?.aborted) await this.closeBuilds(builds);
    signal?.throwIfAborted();
    if (failed?.problem) throw createBuildError(failed.name, failed.problem);
    return builds as OpenBuild[];
  }

  async closeBuilds(builds: readonly Pick<CheckedBuild, 'replayer'>[]): Promise<void> {
    await Promise.all(
      builds.map(async ({ replayer }) => {
        if (!replayer || !this.#replayers.delete(replayer)) return;
        await Promise.all([this.#explorableBuilds.get(replayer)?.close(), replayer.close()]);
        this.#explorableBuilds.delete(replayer);
      }),
    );
  }

  /** Checks the histories on `build`, and resolves to the exploration of each workflow type. */
  async checkRuns({
    build,
    baseline,
    listSources,
    onHistory,
    ...request
  }: RunCheckRequest): Promise<readonly ExploredWorkflow[]> {
    const { signal, concurrency, runs } = this.#options;
    // The unedited code is first the checked build, and then the baseline for new runs.
    if (baseline) Object.assign(this.#explorableBuilds.get(baseline.replayer) ?? {}, { role: baseline.role });
    const checker = await Checker.fromBuilds(this.#project, baseline ? [build, baseline] : [build], {
      concurrency,
      strict: false,
    });
    const explorerOptions = {
      ...request,
      signal,
      concurrency,
      runs,
      strict: false,
      explorableBuilds: this.#explorableBuilds,
    };
    await using explorer = new Explorer(this.#project, checker, explorerOptions);
    await checker.checkAll((await listSources?.(checker)) ?? [], (histories) => {
      for (const history of histories) if (history.result.build === build.name) onHistory?.(history);
      return !signal?.aborted;
    });
    const exploration = baseline && (await explorer.explore());
    signal?.throwIfAborted();
    checker.assertBuildsUsable();
    return exploration?.workflows ?? [];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#options.signal?.removeEventListener('abort', this.#onAbort);
    await this.closeBuilds([...this.#replayers].map((replayer) => ({ replayer })));
  }
}
