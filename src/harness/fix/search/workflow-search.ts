import type { EditKind } from '../../../core/fix/fix-report.js';
import type { Change, FixPlan } from '../diff/change.js';
import type { ChangeFinder } from '../diff/change-finder.js';
import { UnsupportedEditError } from '../edit/file-editor.js';
import { findIncompleteGate, suggestPatchId } from '../edit/patch-id.js';
import { writePlans } from '../edit/plan-writer.js';
import { type CandidateVerdict, type PlanDraft, searchCandidates } from './candidate-search.js';
import type { EditedTexts, RunFailure } from './verifier.js';

export interface SearchEnvironment {
  readonly finder: ChangeFinder;
  /** Why a file must not be edited, if it must not. */
  getReadOnlyReason(filePath: string): string | undefined;
  isPatchIdUsed(id: string, workflowType: string): boolean;
  isChangeAvailable(change: Change): boolean;
}

export interface Candidate {
  readonly plan: FixPlan;
  /** The files as this plan alone edits them. */
  readonly texts: EditedTexts;
}

/** The search for one workflow type's edit: the candidate to verify next, and the best one so far. */
export class WorkflowSearch {
  readonly workflowType: string;
  /** Undefined once the search is over. */
  candidate: Candidate | undefined;
  accepted: Candidate | undefined;
  readonly #environment: SearchEnvironment;
  readonly #drafts: ReturnType<typeof searchCandidates>;
  readonly #verdictsByText = new Map<string, CandidateVerdict>();
  readonly #rejections: string[] = [];
  readonly #obstacles: string[] = [];

  constructor(environment: SearchEnvironment, workflowType: string, { locations }: RunFailure) {
    this.workflowType = workflowType;
    this.#environment = environment;
    this.#drafts = searchCandidates(environment.finder, workflowType, locations, (change) => {
      const readOnlyReason = environment.getReadOnlyReason(change.declaration.file.path);
      if (readOnlyReason) this.#obstacles.push(readOnlyReason);
      return !readOnlyReason && environment.isChangeAvailable(change);
    });
    this.#advance({ outcome: 'invalid' });
  }

  /** Why no candidate was accepted. */
  get failureReason(): string {
    const [[rejection], [obstacle]] = [this.#rejections, this.#obstacles];
    const count = this.#rejections.length;
    if (rejection) {
      const summary =
        count === 1 ? 'The one candidate edit fails: ' : `All ${count} candidate edits fail. With the smallest, `;
      return `${summary}${rejection.replace(/\.?$/, '.')}${obstacle ? ` Also, ${obstacle}.` : ''}`;
    }
    if (obstacle) return `It can't be edited: ${obstacle}.`;
    return "The source that it runs is the same as the baseline's, so the cause is in a package, the worker options or generated code.";
  }

  /** Takes the verdict on `candidate`, and moves to the next. `reason` says what is wrong with a rejected one. */
  submitVerdict(verdict: CandidateVerdict, reason?: string): void {
    const candidate = this.candidate as Candidate;
    this.#verdictsByText.set(getTextKey(candidate), verdict);
    if (verdict.outcome === 'accepted') this.accepted = candidate;
    else if (reason) this.#rejections.push(reason);
    this.#advance(verdict);
  }

  #advance(firstVerdict: CandidateVerdict): void {
    this.candidate = undefined;
    let verdict = firstVerdict;
    for (let draft = this.#drafts.next(verdict); !draft.done; draft = this.#drafts.next(verdict)) {
      const candidate = this.#createCandidate(draft.value);
      const knownVerdict = candidate
        ? this.#verdictsByText.get(getTextKey(candidate))
        : { outcome: 'invalid' as const };
      if (!knownVerdict) {
        this.candidate = candidate;
        return;
      }
      verdict = knownVerdict;
    }
  }

  #createCandidate(draft: PlanDraft): Candidate | undefined {
    const plan = { ...draft, patchId: this.#choosePatchId(draft) };
    try {
      const texts = writePlans(this.#environment.finder.comparison, [plan]);
      const [readOnlyReason] = [...texts.keys()].flatMap((file) => this.#environment.getReadOnlyReason(file) ?? []);
      if (readOnlyReason) throw new UnsupportedEditError(readOnlyReason);
      return { plan, texts };
    } catch (error) {
      if (!(error instanceof UnsupportedEditError)) throw error;
      this.#obstacles.push(error.message);
      return undefined;
    }
  }

  #choosePatchId(draft: PlanDraft): string {
    const { finder, isPatchIdUsed } = this.#environment;
    const change = listGatedChanges(draft)[0] ?? (draft.changes[0] as Change);
    const incompleteGateId = findIncompleteGate(change, (id) => containsLiteral(finder.comparison.oldTree, id));
    // If the user's id is no good, such as one that runs already have, the larger candidates get a new one.
    if (
      incompleteGateId &&
      (this.accepted ? this.accepted.plan.patchId === incompleteGateId : this.#rejections.length === 0)
    ) {
      return incompleteGateId;
    }
    const suggestedId = suggestPatchId(change);
    let id = suggestedId;
    for (let suffix = 2; isPatchIdUsed(id, this.workflowType); suffix++) id = `${suggestedId}-${suffix}`;
    return id;
  }
}

export function containsLiteral(tree: { containsText(text: string): boolean }, value: string): boolean {
  return ["'", '"', '`'].some((quote) => tree.containsText(quote + value + quote));
}

function getTextKey({ texts }: Candidate): string {
  return JSON.stringify([...texts]);
}

/** The changes that get a `patched()` call. */
export function listGatedChanges({ changes, revert }: PlanDraft): Change[] {
  return changes.filter(
    (change) => !change.kind.endsWith('-rename') && !(revert && change.kind === 'hunk' && change.isRevertible),
  );
}

export function getEditKind(plan: FixPlan): EditKind {
  const changes = listGatedChanges(plan);
  if (changes.length === 0) return plan.changes.some(({ kind }) => kind === 'hunk') ? 'revert' : 'alias';
  if (changes.some(({ kind }) => kind === 'function-copy')) return 'function';
  return changes.some((change) => change.kind === 'hunk' && change.hunk.kind === 'statements')
    ? 'statement'
    : 'expression';
}
