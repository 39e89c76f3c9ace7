import { findMismatches, isGeneratedValue, type Mismatch } from '../steps/difference.js';
import { formatStepLabel, type Step, type StepKind } from '../steps/step.js';
import type { AcceptedReplayContext, ChangedPair, RowFinding } from './diagnosis-context.js';
import { formatDifferences, formatLabel } from './display.js';
import { suggestPatchForChange } from './patch-advice.js';
import { findShiftOfKind } from './steps-shifted.js';

const CANDIDATES_PER_VALUE = 8;

function isGeneratedMismatch({ recorded, replayed }: Mismatch): boolean {
  return isGeneratedValue(recorded) && isGeneratedValue(replayed);
}

/** The values differ only in their digits, as a loop counter does. */
function isCounterMismatch({ recorded, replayed }: Mismatch): boolean {
  const maskDigits = (value: unknown): string => String(JSON.stringify(value)).replace(/-?\d+/g, '0');
  return maskDigits(recorded) === maskDigits(replayed);
}

/** Groups the steps that core cannot distinguish. Timers are grouped only if concurrent; otherwise a duration changed. */
function getSwapGroup(step: Step): string | undefined {
  if (step.kind === 'timer') return `timer ${step.task}`;
  if (step.kind === 'signal' || step.kind === 'cancel-workflow') return step.kind;
  return ['activity', 'local-activity', 'child', 'nexus'].includes(step.kind) ? formatStepLabel(step) : undefined;
}

interface SwapMatch {
  readonly partner: ChangedPair;
  readonly score: number;
  /** Sufficient without a cycle: the call equals another recorded call, and is identified by more than a number. */
  readonly certain: boolean;
}

/** How much better the build's call matches the recorded call of `partner` than the one whose result it receives. */
function scoreSwapMatch(
  { tolerance }: AcceptedReplayContext,
  pair: ChangedPair,
  partner: ChangedPair,
): SwapMatch | undefined {
  const remaining = findMismatches(partner.recorded, pair.replayed, tolerance);
  const [ownPaths, remainingPaths] = [pair.mismatches, remaining].map((list) => new Set(list.map(({ path }) => path)));
  const resolved = pair.mismatches.filter(({ path }) => !remainingPaths?.has(path));
  const introduced = remaining.filter((mismatch) => !ownPaths?.has(mismatch.path) && !isGeneratedMismatch(mismatch));
  const distinguishing = resolved.filter(({ replayed }) => typeof replayed !== 'boolean');
  const isCloser =
    resolved.length > introduced.length ||
    (distinguishing.some((mismatch) => !isCounterMismatch(mismatch) || isGeneratedMismatch(mismatch)) &&
      introduced.every(isCounterMismatch));
  if (!isCloser) return undefined;
  return {
    partner,
    score: resolved.length - introduced.length,
    certain: remaining.every(isGeneratedMismatch) && distinguishing.some(isIdentifyingMismatch),
  };
}

function isIdentifyingMismatch(mismatch: Mismatch): boolean {
  return !isGeneratedMismatch(mismatch) && !isCounterMismatch(mismatch) && typeof mismatch.replayed !== 'boolean';
}

/** Calls to one activity, child or operation whose order changed. Core assigns results by position. */
export function detectCallsSwapped(context: AcceptedReplayContext): RowFinding[] {
  const { changed, rows, tolerance } = context;
  const byRecordedValue = new Map<string, ChangedPair[]>();
  const getValueKey = (step: Step, path: string, value: unknown): string =>
    JSON.stringify([getSwapGroup(step), path, value]);
  const pairs = changed.filter(({ recorded }) => getSwapGroup(recorded));
  for (const pair of pairs) {
    for (const { path, recorded } of pair.mismatches) {
      const key = getValueKey(pair.recorded, path, recorded);
      const pairsWithValue = byRecordedValue.get(key) ?? [];
      if (pairsWithValue.length < CANDIDATES_PER_VALUE) byRecordedValue.set(key, [...pairsWithValue, pair]);
    }
  }

  const best = new Map<ChangedPair, SwapMatch>();
  for (const pair of pairs) {
    const candidates = new Set(
      pair.mismatches.flatMap(
        ({ path, replayed }) => byRecordedValue.get(getValueKey(pair.recorded, path, replayed)) ?? [],
      ),
    );
    const matches = [...candidates].flatMap(
      (partner) => (partner !== pair && scoreSwapMatch(context, pair, partner)) || [],
    );
    const closest = matches.sort(
      (a, b) => b.score - a.score || Math.abs(a.partner.index - pair.index) - Math.abs(b.partner.index - pair.index),
    )[0];
    if (closest) best.set(pair, closest);
  }

  const findings: RowFinding[] = [];
  const shiftsByKind = new Map<StepKind, Omit<RowFinding, 'kind'> | undefined>();
  const seen = new Set<ChangedPair>();
  const unrecorded = rows.flatMap(({ recorded, replayed }) => (!recorded && replayed) || []);
  for (const pair of pairs) {
    const chain: ChangedPair[] = [];
    let next: ChangedPair | undefined = pair;
    for (; next && !seen.has(next); next = best.get(next)?.partner) {
      seen.add(next);
      chain.push(next);
    }
    const cycle = next && chain.includes(next) ? chain.slice(chain.indexOf(next)) : [];
    const displaced = cycle.length > 0 ? cycle : chain.filter((chainPair) => best.get(chainPair)?.certain);
    // The other half of a swap may be in the workflow task that the history has not completed.
    const isIssuedLater = (chainPair: ChangedPair): boolean =>
      chainPair.mismatches.some(isIdentifyingMismatch) &&
      unrecorded.some(
        (step) =>
          getSwapGroup(step) === getSwapGroup(chainPair.recorded) &&
          findMismatches(chainPair.recorded, step, tolerance).every(isGeneratedMismatch),
      );
    const swapped = (displaced.length > 0 ? displaced : chain.filter(isIssuedLater)).sort((a, b) => a.index - b.index);
    const [first] = swapped;
    if (!first) continue;
    // Without a cycle, the displaced calls are usually intact, and a call before them was inserted or reresolved.
    const shift =
      cycle.length === 0 &&
      shiftsByKind.getOrInsertComputed(first.replayed.kind, (kind) => findShiftOfKind(context, kind));
    const isShifted = shift && first.index >= (shift.rows[0] ?? Infinity);
    if (!isShifted) findings.push(createSwapFinding(context, first, swapped));
    else if (!findings.some(({ rows }) => rows === shift.rows)) findings.push({ ...shift, kind: 'calls-swapped' });
  }
  return findings;
}

function createSwapFinding(
  context: AcceptedReplayContext,
  first: ChangedPair,
  swapped: readonly ChangedPair[],
): RowFinding {
  const { kind } = first.replayed;
  const consequence =
    kind === 'timer'
      ? 'Timers are started in a different order, so each resumes the code that waits for another.'
      : kind === 'signal' || kind === 'cancel-workflow'
        ? 'Requests to other workflows are sent in a different order, so a run that has sent one repeats it and never sends the other.'
        : `Calls to ${formatLabel(context, first.replayed)} are issued in a different order, so each receives the result of another.`;
  return {
    kind: 'calls-swapped',
    rows: swapped.map(({ index }) => index),
    message: `${consequence} The SDK does not detect this.`,
    fix: suggestPatchForChange('order'),
    differences: formatDifferences(context, first.mismatches),
  };
}
