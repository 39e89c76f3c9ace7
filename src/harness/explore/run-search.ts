import type {
  ExportedRun,
  GeneratedRun,
  RunTrace,
  SearchContext,
  TaskFailure,
} from '../../core/exploration/generated-run.js';
import { findRunDifference, type RunDifference } from '../../core/exploration/run-difference.js';
import { assignChoices, Search } from '../../core/exploration/search.js';
import { shrinkRun } from '../../core/exploration/shrink.js';
import type { Finding } from '../../core/finding.js';
import type { RunChoices } from '../../core/simulation/choices.js';
import { EVENT_LIMIT_KEY, MAX_EVENT_LIMIT } from '../../core/simulation/run-driver.js';
import { isBreakingStatus } from '../../core/status.js';
import { ChildProcessCrashedError } from '../process/child-process.js';
import { createBreakId } from './break-id.js';
import { type BuildPair, type CheckedRun, checkGeneratedRun } from './check-generated.js';
import { generateMatches, getMatch } from './pattern-matches.js';

const BATCH_SIZE = 24;
/** Shrinking tries this many candidates at once, and takes the first that fits. */
const SHRINK_BATCH_SIZE = 4;
/** How many runs with one signature get an ordinary check, while none has shown a break. */
const MAX_CHECK_COUNTS = { structural: 24, other: 3 };
/** After a break, the search goes on for this many runs without progress, to find others. */
const PLATEAU_AFTER_BREAK = 24;
/** The search is this much more persistent while a changed line has not run. */
const UNEXECUTED_CHANGE_FACTOR = 3;
const MAX_BREAK_COUNT = 3;
const TRAILING_EVENT_COUNT = 3;

export interface RunSearchOptions extends BuildPair {
  readonly workflowType: string;
  readonly seed: number;
  readonly seeds: readonly RunChoices[];
  readonly maxRunCount: number;
  /** The search ends after this many runs without progress. */
  readonly plateauRunCount: number;
  readonly maxBreakCount?: number;
  /** Whether a difference that Temporal allows is worth a counterexample. */
  readonly reportsChanges: boolean;
  readonly declinedPatchIds?: readonly string[];
  readonly acceptedIds: ReadonlySet<string>;
  /** For the source and for the target: the probes on changed lines that the type reaches, and the probes that ran. */
  readonly coverage: readonly [TypeCoverage, TypeCoverage];
  readonly names: ReadonlySet<string>;
  shouldStop(): boolean;
}

export interface TypeCoverage {
  readonly changed: ReadonlySet<number>;
  readonly executed: Set<number>;
}

export interface FoundRun extends CheckedRun {
  readonly id: string;
}

interface ComparedRun extends GeneratedRun {
  readonly replay: RunTrace;
  readonly difference: RunDifference | undefined;
}

/** Searches the runs of one workflow type on one build for those that another build does not replay alike. */
export class RunSearch {
  readonly search: Search;
  /** The confirmed differences, by id. */
  readonly found = new Map<string, FoundRun>();
  /** The runs that did something new. */
  readonly corpus: GeneratedRun[] = [];
  /** The ids that `patched()` was called with, on the source and on the target. */
  readonly patchIds = [new Set<string>(), new Set<string>()] as const;
  /** The first run that failed on the source. */
  sourceFailure: TaskFailure | undefined;
  /** The source does not replay a run of its own. */
  hasSourceNondeterminism = false;
  /** The runs that were asked for, those that a server would refuse included. */
  attemptCount = 0;
  hasCompletedTask = false;
  /** A run differs in a way that Temporal allows. */
  hasAllowedChange = false;
  /** Why the search could not go on. */
  crash: ChildProcessCrashedError | undefined;
  readonly #options: RunSearchOptions;
  readonly #knownSignals = new Set<string>();
  readonly #checkCounts = new Map<string, number>();
  readonly #checkedPaths = new Set<string>();
  #shrinkRunCount = 0;

  constructor(options: RunSearchOptions) {
    const { seed, names, coverage, seeds } = options;
    this.#options = options;
    this.search = new Search({
      seed,
      names,
      changedProbes: coverage.map(({ changed }) => changed),
      generateMatch: getMatch,
    });
    for (const choices of seeds) this.search.addSeed(choices);
  }

  get runCount(): number {
    return this.search.runCount + this.#shrinkRunCount;
  }

  get context(): SearchContext {
    const { workflowType, source, target, declinedPatchIds = [] } = this.#options;
    const { ungate = [] } = source.replayer.build;
    return {
      ...this.search.hints,
      workflowType,
      knownSignals: [...this.#knownSignals],
      skippablePatchIds: [...this.patchIds[1]].filter((id) => !ungate.includes(id)),
      declinedPatchIds,
      asksQueries: source === target,
    };
  }

  /** The breaks that no expectation accepts. */
  get breakCount(): number {
    return [...this.found.values()].filter(
      ({ id, status }) => isBreakingStatus(status) && !this.#options.acceptedIds.has(id),
    ).length;
  }

  async run(): Promise<this> {
    const { search } = this;
    try {
      while (this.attemptCount < this.#options.maxRunCount && !this.#isDone()) {
        const batch = search.takeBatch(Math.min(BATCH_SIZE, this.#options.maxRunCount - this.attemptCount));
        this.attemptCount += batch.length;
        await this.#runBatch(batch);
      }
    } catch (error) {
      if (!(error instanceof ChildProcessCrashedError)) throw error;
      this.crash = error;
    }
    return this;
  }

  #isDone(): boolean {
    const { plateauRunCount, coverage, maxBreakCount = MAX_BREAK_COUNT, shouldStop } = this.#options;
    const { runCount, lastProgressRunCount, hasDirectedRuns } = this.search;
    const hasUnexecutedChange = coverage.some(({ changed, executed }) => !changed.isSubsetOf(executed));
    if (shouldStop() || (this.breakCount >= maxBreakCount && !hasUnexecutedChange)) return true;
    const plateau = this.breakCount > 0 ? PLATEAU_AFTER_BREAK : plateauRunCount;
    return (
      !hasDirectedRuns &&
      runCount - lastProgressRunCount >= plateau * (hasUnexecutedChange ? UNEXECUTED_CHANGE_FACTOR : 1)
    );
  }

  async #runBatch(batch: readonly RunChoices[]): Promise<void> {
    const { source, target, coverage } = this.#options;
    // The search learns while the batch is read, but each run must be repeated as it was generated.
    const context = structuredClone(this.context);
    const knownCount = this.#knownSignals.size + this.patchIds[1].size;
    for (const run of await this.#compareRuns(context, batch)) {
      const feedbacks = [run.feedback, run.replay.feedback];
      await generateMatches(feedbacks);
      const executedCount = coverage[1].executed.intersection(coverage[1].changed).size;
      for (const [side, build] of [source, target].entries()) {
        const feedback = feedbacks[side] as RunTrace['feedback'];
        build.recordCoverage(feedback, coverage[side]?.executed);
        for (const id of feedback.patchIds) this.patchIds[side]?.add(id);
      }
      for (const name of run.signals) this.#knownSignals.add(name);
      this.hasCompletedTask ||= run.activations.length > 0;
      const { path, isNew } = this.search.recordRun(run, feedbacks);
      if (isGuessedValueWrong(run, context)) continue;
      if (isNew) this.corpus.push(run);
      this.sourceFailure ??= run.failure;

      // Some faults, such as a log argument that can't be cloned, only show in an ordinary check.
      const reachesChange = coverage[1].executed.intersection(coverage[1].changed).size > executedCount;
      const { signature = '', isStructural = false } = run.difference ?? {};
      const checkCount = this.#checkCounts.get(signature) ?? 0;
      const isDue =
        run.difference &&
        checkCount < MAX_CHECK_COUNTS[isStructural ? 'structural' : 'other'] &&
        !this.#checkedPaths.has(`${signature} ${path}`);
      if (
        (!isDue && !(reachesChange && checkCount < Infinity)) ||
        this.breakCount >= (this.#options.maxBreakCount ?? MAX_BREAK_COUNT)
      )
        continue;
      this.#checkedPaths.add(`${signature} ${path}`);
      this.#checkCounts.set(signature, checkCount + 1);
      await this.#confirmRun(context, run);
    }
    if (this.#knownSignals.size + this.patchIds[1].size > knownCount) this.search.revisitCorpus();
  }

  async #compareRuns(context: SearchContext, batch: readonly RunChoices[]): Promise<ComparedRun[]> {
    const { source, target } = this.#options;
    const runs = (await source.pool.run('generateRuns', context, batch)).filter((run) => run !== undefined);
    const prefixes = runs.map(({ activations }) => ({ activations, ...source.runLocation }));
    const replays = await target.pool.run('replayRuns', prefixes).catch(async (error) => {
      // An ordinary check finds the run that loops or grows on the target.
      for (const run of error instanceof ChildProcessCrashedError ? runs : []) {
        const checked = await this.#checkRun(context, run);
        if (!isBreakingStatus(checked.status)) continue;
        this.#addFound(checked);
        break;
      }
      throw error;
    });
    return runs.map((run, index) => {
      const replay = replays[index] as RunTrace;
      const { failure } = run;
      const ownFailure = source === target &&
        failure && { signature: `${failure.type} ${failure.source?.file}:${failure.source?.line}`, isStructural: true };
      return { ...run, replay, difference: ownFailure || findRunDifference(run, replay) };
    });
  }

  /** A run that fails on the source counts up to its last waiting point, unless that failure is what is sought. */
  #exportRun(context: SearchContext, { choices }: GeneratedRun): Promise<ExportedRun> {
    const { source, target } = this.#options;
    return source.pool.run('exportRun', context, choices, source !== target);
  }

  async #checkRun(context: SearchContext, run: GeneratedRun): Promise<CheckedRun> {
    return checkGeneratedRun(this.#options, run, await this.#exportRun(context, run));
  }

  async #confirmRun(context: SearchContext, run: ComparedRun): Promise<void> {
    const { workflowType, reportsChanges, source, target } = this.#options;
    if (source !== target && run.activations.length === 0) return;
    const checked = await this.#checkRun(context, run);
    const { status, findings } = checked;
    const signature = run.difference?.signature;
    if (status === 'error') {
      const [replay] = await source.pool.run('replayRuns', [{ activations: run.activations, ...source.runLocation }]);
      if (replay && findRunDifference(run, replay)?.isStructural) this.hasSourceNondeterminism = true;
      else if (run.difference?.isStructural)
        this.#addFound({ ...checked, findings: [createUnconfirmedFinding(findings)] });
      return;
    }
    const isBreak = isBreakingStatus(status);
    this.hasAllowedChange ||= status === 'changed';
    const isKindKnown = this.found.values().some((found) => found.findings[0]?.kind === findings[0]?.kind);
    if (!isBreak && !(status === 'changed' && reportsChanges && !isKindKnown && this.breakCount === 0)) return;
    if (isBreak && signature) this.#checkCounts.set(signature, Infinity);
    const known = this.found.get(createBreakId(workflowType, findings[0]));
    if (known && isBreakingStatus(known.status)) return;

    const smallest = signature && (await this.#shrinkRun(context, run));
    const shrunk = smallest ? await this.#checkShrunkRun(context, smallest) : checked;
    this.#addFound((isBreak ? isBreakingStatus(shrunk.status) : shrunk.status === status) ? shrunk : checked);
  }

  /** Only the steps after the first difference tell a reorder from a rename, so the history goes on a little. */
  async #checkShrunkRun(context: SearchContext, run: GeneratedRun): Promise<CheckedRun> {
    const eventLimit = Math.min(run.eventKeys.length + TRAILING_EVENT_COUNT, MAX_EVENT_LIMIT);
    const choices = assignChoices(run.choices, [[EVENT_LIMIT_KEY, eventLimit]]);
    const [{ events }, checked] = await Promise.all([
      this.#exportRun(context, run),
      this.#checkRun(context, { ...run, choices }),
    ]);
    return { ...checked, events };
  }

  #shrinkRun(context: SearchContext, run: ComparedRun): Promise<ComparedRun> {
    return shrinkRun(run, SHRINK_BATCH_SIZE, async (candidates) => {
      this.#shrinkRunCount += candidates.length;
      const runs = await this.#compareRuns(context, candidates);
      return runs.find(
        (other) => other.difference?.signature === run.difference?.signature && !isGuessedValueWrong(other, context),
      );
    });
  }

  #addFound(checked: CheckedRun): void {
    const id = createBreakId(this.#options.workflowType, checked.findings[0]);
    if (!isBreakingStatus(this.found.get(id)?.status ?? 'pass')) this.found.set(id, { ...checked, id });
  }
}

/**
 * Whether a run may go wrong only because an untyped value has the wrong shape: code read a property that was not known
 * when the run was generated, or it threw a TypeError on a value that the search had varied.
 */
function isGuessedValueWrong(run: ComparedRun, { shapes }: SearchContext): boolean {
  const traces = [run, run.replay];
  if (traces.some(({ feedback }) => feedback.reads.some(([key, property]) => !shapes.get(key)?.has(property))))
    return true;
  if (!traces.some(({ failure }) => failure?.type === 'TypeError')) return false;
  return run.draws.some(
    ({ key, kind, value }) => run.choices.values.has(key) && (kind === 'untyped' || value === 'absent'),
  );
}

function createUnconfirmedFinding([cause]: readonly Finding[]): Finding {
  return {
    kind: 'unconfirmed-run',
    message: `The builds differ on a generated run, but its history does not replay on the build that generated it, so the difference is not proved. ${cause?.message ?? ''}`,
    sdkMessage: cause?.sdkMessage,
    fix: 'This is a fault of replay-check. Please report it with the history that --out saves. "explore.exclude" in the config skips the type.',
  };
}
