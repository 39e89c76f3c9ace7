import type { RollbackResult, WorkflowFix } from '../../../core/fix/fix-report.js';
import { type Change, type FixPlan, listChangeRanges } from '../diff/change.js';
import { type ChangeFinder, listOldContext } from '../diff/change-finder.js';
import { writePlans } from '../edit/plan-writer.js';
import type { Declaration } from '../source/source-file.js';
import { listPatchIds } from '../source/syntax-facts.js';
import type { CandidateVerdict } from './candidate-search.js';
import type { EditedTexts, RunFailure, Verifier, WorkflowVerification } from './verifier.js';
import {
  type Candidate,
  containsLiteral,
  getEditKind,
  listGatedChanges,
  type SearchEnvironment,
  WorkflowSearch,
} from './workflow-search.js';

export interface SchedulerOptions extends Pick<SearchEnvironment, 'finder' | 'getReadOnlyReason'> {
  readonly verifier: Verifier;
  /** Every workflow type of either build. */
  readonly workflowTypes: readonly string[];
  /** The patch ids in histories and in the config. */
  readonly reservedPatchIds: ReadonlySet<string>;
  onRound?(roundNumber: number, candidateCount: number): void;
}

export interface FixOutcome {
  readonly workflows: readonly WorkflowFix[];
  readonly texts: EditedTexts;
  readonly rollbackResults: readonly RollbackResult[];
}

/** A candidate in a round, with the workflow types that can execute its edits. */
interface Trial {
  readonly search: WorkflowSearch;
  readonly candidate: Candidate;
  readonly affectedTypes: readonly string[];
}

interface VerifiedTrial extends Trial {
  readonly results: ReadonlyMap<string, WorkflowVerification>;
  /** The files as they were verified, with the other edits of that round. */
  readonly roundTexts: EditedTexts;
}

/**
 * Finds a verified edit for each failing workflow type. A round verifies one candidate for each type in one bundle, as
 * far as the candidates affect different types.
 */
export class FixScheduler {
  readonly #options: SchedulerOptions;
  readonly #finder: ChangeFinder;
  readonly #initialFailures: ReadonlyMap<string, RunFailure>;
  readonly #failingTypes: Set<string>;
  readonly #searches = new Map<string, WorkflowSearch>();
  readonly #bestTrials = new Map<WorkflowSearch, VerifiedTrial>();
  readonly #finalTrials: VerifiedTrial[] = [];
  readonly #fixes = new Map<string, Pick<WorkflowFix, 'edit' | 'patchId' | 'reason'>>();
  readonly #reachableByType = new Map<string, ReadonlySet<Declaration>>();
  readonly #patchIdOwners = new Map<string, string>();

  constructor(options: SchedulerOptions, failures: ReadonlyMap<string, RunFailure>) {
    this.#options = options;
    this.#finder = options.finder;
    this.#initialFailures = failures;
    this.#failingTypes = new Set(failures.keys());
  }

  async run(): Promise<FixOutcome> {
    for (const [workflowType, failure] of this.#initialFailures) this.#startSearch(workflowType, failure);
    for (let roundNumber = 1; this.#finishSearches(); roundNumber++) {
      const trials = this.#selectTrials();
      this.#options.onRound?.(roundNumber, trials.length);
      await this.#runTrials(trials);
    }
    const texts = this.#writeWithFinalPlans([]);
    const problem = await this.#verifyCombination(texts);
    const trials = problem ? [] : this.#finalTrials;
    const workflows = [...this.#initialFailures].map(([workflowType, { message }]): WorkflowFix => {
      const fix = this.#fixes.get(workflowType);
      const outcome =
        problem && fix?.edit ? { reason: `Its edit passes alone, but not with the others: ${problem}` } : fix;
      return { workflowType, failure: message, ...outcome };
    });
    const rollbackByType = new Map(
      trials.flatMap(({ affectedTypes, results }) =>
        affectedTypes.map((workflowType) => [workflowType, results.get(workflowType)?.rollback] as const),
      ),
    );
    const rollbackResults = [...rollbackByType].flatMap(([type, result]) =>
      result && !this.#failingTypes.has(type) ? result : [],
    );
    return { workflows, texts: problem ? new Map() : texts, rollbackResults };
  }

  #startSearch(workflowType: string, failure: RunFailure): void {
    const { oldTree, newTree } = this.#finder.comparison;
    if (oldTree.findWorkflow(workflowType) && !this.#finder.findWorkflow(workflowType)) {
      const reason =
        'The workflow type was removed. Keep exporting it until `replay-check patches --server` lists it as unused.';
      this.#fixes.set(workflowType, { reason });
      return;
    }
    const environment: SearchEnvironment = {
      finder: this.#finder,
      getReadOnlyReason: this.#options.getReadOnlyReason,
      isChangeAvailable: (change) => !this.#finalTrials.some(({ candidate }) => overlapsPlan(change, candidate.plan)),
      isPatchIdUsed: (id, owner) =>
        this.#options.reservedPatchIds.has(id) ||
        containsLiteral(oldTree, id) ||
        containsLiteral(newTree, id) ||
        this.#patchIdOwners.getOrInsert(id, owner) !== owner,
    };
    this.#searches.set(workflowType, new WorkflowSearch(environment, workflowType, failure));
  }

  /** Records the outcome of each search that is over. Returns whether any is left. */
  #finishSearches(): boolean {
    const findFinished = (): WorkflowSearch | undefined => {
      const finished = [...this.#searches.values()].filter(({ candidate }) => !candidate);
      return finished.find(({ accepted }) => accepted) ?? finished[0];
    };
    for (let search = findFinished(); search; search = findFinished()) {
      this.#searches.delete(search.workflowType);
      const trial = this.#bestTrials.get(search);
      if (trial) this.#adoptTrial(trial);
      else this.#fixes.set(search.workflowType, { reason: search.failureReason });
    }
    return this.#searches.size > 0;
  }

  /** An edit of shared code can fix other types too. Those that it does not fix start again from the edited code. */
  #adoptTrial(trial: VerifiedTrial): void {
    const { plan } = trial.candidate;
    this.#finalTrials.push(trial);
    for (const workflowType of trial.affectedTypes.filter((type) => this.#failingTypes.has(type))) {
      const failure = trial.results.get(workflowType)?.oldRunFailure;
      if (failure) {
        if (this.#searches.has(workflowType)) this.#startSearch(workflowType, failure);
        continue;
      }
      this.#searches.delete(workflowType);
      this.#failingTypes.delete(workflowType);
      const hasGate = listGatedChanges(plan).length > 0;
      this.#fixes.set(workflowType, { edit: getEditKind(plan), ...(hasGate && { patchId: plan.patchId }) });
    }
  }

  #listAffectedTypes(workflowType: string, { changes }: FixPlan): string[] {
    const isAffected = (type: string): boolean => {
      const reachable = this.#reachableByType.getOrInsertComputed(type, () =>
        this.#finder.listReachableDeclarations(type),
      );
      return changes.some(({ declaration }) => reachable.has(declaration));
    };
    const { oldTree } = this.#finder.comparison;
    const isRemoved = (type: string): boolean =>
      Boolean(oldTree.findWorkflow(type) && !this.#finder.findWorkflow(type));
    return [
      ...new Set([workflowType, ...this.#options.workflowTypes.filter((type) => !isRemoved(type) && isAffected(type))]),
    ];
  }

  /** A search that has an accepted candidate goes first, and keeps that candidate's types to itself until it is over. */
  #selectTrials(): Trial[] {
    const claimedTypes = new Set<string>();
    return [...this.#searches.values()]
      .sort((a, b) => Number(Boolean(b.accepted)) - Number(Boolean(a.accepted)))
      .flatMap((search) => {
        const candidate = search.candidate as Candidate;
        const affectedTypes =
          this.#bestTrials.get(search)?.affectedTypes ?? this.#listAffectedTypes(search.workflowType, candidate.plan);
        if (affectedTypes.some((type) => claimedTypes.has(type))) return [];
        for (const type of affectedTypes) claimedTypes.add(type);
        return { search, candidate, affectedTypes };
      });
  }

  #writeWithFinalPlans(trials: readonly Trial[]): EditedTexts {
    const plans = [...this.#finalTrials, ...trials].map(({ candidate }) => candidate.plan);
    return writePlans(this.#finder.comparison, plans);
  }

  /** The ids that the edits add, or restore from the baseline. */
  #listPatchIds(trials: readonly Trial[]): string[] {
    return [...this.#finalTrials, ...trials].flatMap(({ candidate: { plan } }) => [
      plan.patchId,
      ...plan.changes.flatMap((change) =>
        change.kind === 'hunk' ? listPatchIds(change.oldFile, listOldContext(change.hunk)) : [],
      ),
    ]);
  }

  async #runTrials(trials: readonly Trial[]): Promise<void> {
    const roundTexts = this.#writeWithFinalPlans(trials);
    const [typeErrors, results] = await Promise.all([
      this.#findTypeErrors(trials, roundTexts),
      this.#options.verifier.verifyRuns(
        roundTexts,
        trials.flatMap(({ affectedTypes }) => affectedTypes),
        this.#listPatchIds(trials),
      ),
    ]);
    if (typeof results === 'string' && trials.length > 1) {
      const middle = Math.ceil(trials.length / 2);
      await this.#runTrials(trials.slice(0, middle));
      return this.#runTrials(trials.slice(middle));
    }
    for (const trial of trials) {
      const [verdict, reason] = this.#evaluateTrial(trial, results, typeErrors.get(trial));
      if (verdict.outcome === 'accepted' && typeof results !== 'string')
        this.#bestTrials.set(trial.search, { ...trial, results, roundTexts });
      trial.search.submitVerdict(verdict, reason);
    }
  }

  #evaluateTrial(
    { search, candidate, affectedTypes }: Trial,
    results: ReadonlyMap<string, WorkflowVerification> | string,
    typeError: string | undefined,
  ): [CandidateVerdict, string?] {
    if (typeof results === 'string') return [{ outcome: 'invalid' }, `the code can't be built: ${results}`];
    if (typeError) return [{ outcome: 'invalid' }, `the code does not type-check: ${typeError}`];
    const bestResults = this.#bestTrials.get(search)?.results;
    for (const type of affectedTypes) {
      const { oldRunFailure, newRunDifference, areNewRunsUnchecked } = results.get(type) ?? {};
      const isOwnType = type === search.workflowType;
      const subject = isOwnType ? 'runs' : `runs of ${type}`;
      // Another failing type need not be fixed by this edit, but a smaller edit must not undo what a larger one fixed.
      const mustPass =
        isOwnType || !this.#failingTypes.has(type) || (bestResults && !bestResults.get(type)?.oldRunFailure);
      if (oldRunFailure && mustPass) {
        return [
          { outcome: 'old-runs-fail', locations: oldRunFailure.locations },
          `old ${subject} still fail: ${oldRunFailure.message}`,
        ];
      }
      if (newRunDifference) return [{ outcome: 'invalid' }, `new ${subject} change: ${newRunDifference}`];
      // A gate keeps the current code for new runs by construction, but restored text replaces it.
      if (areNewRunsUnchecked && candidate.plan.revert)
        return [{ outcome: 'invalid' }, `new ${subject} can't be generated`];
    }
    return [{ outcome: 'accepted' }];
  }

  /** The first new type error of each trial. Where several may have caused one, each is checked alone. */
  async #findTypeErrors(trials: readonly Trial[], texts: EditedTexts): Promise<Map<Trial, string>> {
    const errors = new Map<Trial, string>();
    const suspects = new Set<Trial>();
    for (const { file, message } of await this.#options.verifier.findNewTypeErrors(texts)) {
      const editors = trials.filter(({ candidate }) => candidate.texts.has(file));
      const causes = editors.length > 0 ? editors : trials;
      if (causes.length === 1) errors.getOrInsert(causes[0] as Trial, `${file}: ${message}`);
      else for (const trial of causes) suspects.add(trial);
    }
    for (const trial of suspects) {
      const error = (await this.#findTypeErrors([trial], this.#writeWithFinalPlans([trial]))).get(trial);
      if (error) errors.set(trial, error);
    }
    return errors;
  }

  /** Verifies again each edit whose files have changed since its round. Resolves to the first problem. */
  async #verifyCombination(texts: EditedTexts): Promise<string | undefined> {
    const staleTypes = this.#finalTrials
      .filter(({ candidate, roundTexts }) =>
        candidate.texts.keys().some((file) => roundTexts.get(file) !== texts.get(file)),
      )
      .flatMap(({ affectedTypes }) => affectedTypes);
    if (staleTypes.length === 0) return undefined;
    const { verifier } = this.#options;
    const [[typeError], results] = await Promise.all([
      verifier.findNewTypeErrors(texts),
      verifier.verifyRuns(texts, [...new Set(staleTypes)], this.#listPatchIds([])),
    ]);
    if (typeof results === 'string') return results;
    const runProblems = [...results].map(
      ([type, { oldRunFailure, newRunDifference }]) =>
        (this.#failingTypes.has(type) ? undefined : oldRunFailure?.message) ?? newRunDifference,
    );
    return typeError?.message ?? runProblems.find(Boolean);
  }
}

function overlapsPlan(change: Change, { changes }: FixPlan): boolean {
  const ranges = changes
    .filter(({ declaration, kind }) => declaration === change.declaration && kind !== 'workflow-rename')
    .flatMap(listChangeRanges);
  return listChangeRanges(change).some(({ start, end }) =>
    ranges.some((other) => start <= other.end && other.start <= end),
  );
}
