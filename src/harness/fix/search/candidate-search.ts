import { findAncestor, listNodes } from '../../static-analysis/nodes.js';
import { type Change, type FixPlan, listChangeRanges } from '../diff/change.js';
import type { ChangeFinder } from '../diff/change-finder.js';
import type { Granularity } from '../diff/hunk.js';
import { mayRepeat } from '../edit/gate-placement.js';
import { listGateNodes } from '../edit/plan-writer.js';
import { appearsPure, isPatchCall, isStatement } from '../source/syntax-facts.js';
import type { FailureLocation } from './verifier.js';

const GRANULARITIES: readonly Granularity[] = ['expression', 'statement', 'range', 'tail'];
/** How many changes are added one at a time, before all are tried together. */
const MAX_INCREMENT_COUNT = 4;
const MAX_MINIMIZATION_TRIALS = 12;

/** The outcome of a candidate. */
export type CandidateVerdict =
  | { readonly outcome: 'accepted' | 'invalid' }
  | { readonly outcome: 'old-runs-fail'; readonly locations: readonly FailureLocation[] };

export type PlanDraft = Omit<FixPlan, 'patchId'>;
type Search<Result> = Generator<PlanDraft, Result, CandidateVerdict>;

/**
 * Yields candidate edits for a workflow type, smallest first, and takes each one's verdict. The last that is accepted is
 * the result: after the first, it only yields candidates with fewer changes. `isAvailable` leaves out the changes that
 * another type's edit covers.
 */
export function* searchCandidates(
  finder: ChangeFinder,
  workflowType: string,
  locations: readonly FailureLocation[],
  isAvailable: (change: Change) => boolean = () => true,
): Search<void> {
  const renames = [finder.findWorkflowRename(workflowType) ?? []].flat();
  if (renames.length > 0 && (yield { changes: renames }).outcome === 'accepted') return;

  const declarations = [...finder.listReachableDeclarations(workflowType)];
  for (const granularity of GRANULARITIES) {
    const changes = declarations
      .flatMap((declaration) => finder.listChanges(declaration, granularity))
      .filter(isAvailable);
    const accepted = yield* searchSubsets(changes, renames, locations);
    if (accepted) return yield* minimize(accepted, renames);
  }
  const copy = finder.createFunctionCopy(workflowType);
  if (copy) yield { changes: [copy, ...renames] };
}

/** Starts with the change nearest to the failure, and adds the one nearest to each failure that remains. */
function* searchSubsets(
  changes: readonly Change[],
  requiredChanges: readonly Change[],
  initialLocations: readonly FailureLocation[],
): Search<PlanDraft | undefined> {
  const selected: Change[] = [];
  let locations = initialLocations;
  for (let incrementCount = 0; selected.length < changes.length; incrementCount++) {
    const remaining = rankChanges(
      changes.filter((change) => !selected.includes(change)),
      locations,
    );
    const ungated = remaining.filter((change) => !hasOwnGate(change));
    if (incrementCount > 0 && ungated.length === 0 && locations.length === 0) return undefined;
    const addsOne = incrementCount === 0 || (incrementCount < MAX_INCREMENT_COUNT && locations.length > 0);
    selected.push(...(addsOne || ungated.length === 0 ? remaining.slice(0, 1) : ungated));
    locations = [];
    for (const draft of listVariants([...selected, ...requiredChanges], selected.length === changes.length)) {
      const verdict = yield draft;
      if (verdict.outcome === 'accepted') return draft;
      if (verdict.outcome === 'old-runs-fail') locations = verdict.locations;
    }
  }
  return undefined;
}

function listVariants(changes: readonly Change[], isComplete: boolean): PlanDraft[] {
  const canRevert = changes.some((change) => change.kind === 'hunk' && change.isRevertible);
  const canRepeat = changes.some(
    (change) => (change.kind === 'hunk' || change.kind === 'constant') && listGateNodes(change).some(mayRepeat),
  );
  return [
    ...(canRevert ? [{ changes, revert: true }] : []),
    { changes },
    ...(canRepeat && isComplete ? [{ changes, readOnce: true }] : []),
  ];
}

/** Drops the changes that need no gate: large groups first, and the least suspicious first. */
function* minimize(accepted: PlanDraft, requiredChanges: readonly Change[]): Search<void> {
  let changes = accepted.changes.filter((change) => !requiredChanges.includes(change));
  let trialCount = 0;
  for (let size = Math.floor(changes.length / 2); size >= 1; size = Math.floor(size / 2)) {
    for (let end = changes.length; end > 0 && changes.length > size; end -= size) {
      if (trialCount++ >= MAX_MINIMIZATION_TRIALS) return;
      const fewer = changes.toSpliced(Math.max(end - size, 0), Math.min(size, end));
      if ((yield { ...accepted, changes: [...fewer, ...requiredChanges] }).outcome === 'accepted') changes = fewer;
    }
  }
}

/** Whether the user has put the change behind a gate already. */
function hasOwnGate(change: Change): boolean {
  if (change.kind !== 'hunk' || change.isRevertible) return false;
  const [oldCount = 0, newCount = 0] = [change.hunk.oldNodes, change.hunk.newNodes].map(
    (nodes) => nodes.flatMap(listNodes).filter(isPatchCall).length,
  );
  return newCount > oldCount;
}

/** Whether the change only gives a call another argument or a variable another value, which replay seldom rejects. */
function isValueChange(change: Change): boolean {
  if (change.kind !== 'hunk' || change.hunk.kind !== 'expression') return false;
  const [node] = change.hunk.newNodes;
  const isInCondition = !/^(Expression|Return)Statement$/.test(findAncestor(node, isStatement)?.type ?? '');
  return (
    !isInCondition && appearsPure(change.declaration.file, node) && appearsPure(change.oldFile, change.hunk.oldNodes[0])
  );
}

/** The likeliest causes of failures at `locations` first. */
function rankChanges(changes: readonly Change[], locations: readonly FailureLocation[]): Change[] {
  const getDistance = (change: Change): number => {
    const { file } = change.declaration;
    const distances = locations
      .filter((location) => location.file === file.path)
      .flatMap(({ line }) =>
        // Code that runs before the failing line is likelier to be its cause than code after it.
        listChangeRanges(change).map(({ start, end }) =>
          Math.max(4 * (file.getLine(start) - line), line - file.getLine(end), 0),
        ),
      );
    return Math.min(...distances, Number.MAX_SAFE_INTEGER);
  };
  const getPriority = (change: Change): number => {
    if (change.kind === 'handler-rename') return 0;
    return hasOwnGate(change) ? 3 : isValueChange(change) ? 2 : 1;
  };
  return changes.toSorted((a, b) => getPriority(a) - getPriority(b) || getDistance(a) - getDistance(b));
}
