import type { TimelineRow } from '../finding.js';
import { formatStepLabel, isNamedCall, type Step } from './step.js';

/** A recorded step and the build's corresponding step. A side is absent if the other has no counterpart. */
export interface StepRow {
  readonly recorded?: Step | undefined;
  readonly replayed?: Step | undefined;
}

export interface StepPair extends StepRow {
  readonly recorded: Step;
  readonly replayed: Step;
}

/** The steps that match before the first difference, and each side's steps from that difference on. */
export interface Divergence {
  readonly matched: readonly StepPair[];
  readonly recorded: readonly Step[];
  readonly replayed: readonly Step[];
}

const ROWS_BEFORE = 3;
const ROWS_AFTER = 2;

/** Core matches these kinds by id, and all other kinds by position. */
function getMatchKey({ kind, id }: Step): string {
  const byId =
    kind === 'local-activity' ||
    kind === 'patch' ||
    kind === 'cancel' ||
    kind === 'update-accepted' ||
    kind === 'update-completed';
  return byId ? `${kind} ${id}` : kind;
}

/** Pairs each replayed step with the recorded step whose outcome it receives, for a history that core accepts. */
export function pairSteps(recorded: readonly Step[], replayed: readonly Step[]): StepRow[] {
  const queues = new Map<string, Step[]>();
  for (const step of recorded.toReversed()) {
    const key = getMatchKey(step);
    const queue = queues.get(key);
    if (queue) queue.push(step);
    else queues.set(key, [step]);
  }
  return replayed.map((step) => ({ recorded: queues.get(getMatchKey(step))?.pop(), replayed: step }));
}

export function isPair(row: StepRow): row is StepPair {
  return row.recorded !== undefined && row.replayed !== undefined;
}

/** Whether core accepts `replayed` for the event of `recorded`. */
export function isCoreMatch(recorded: Step, replayed: Step): boolean {
  if (getMatchKey(recorded) !== getMatchKey(replayed)) return false;
  if (isNamedCall(recorded)) return recorded.name === replayed.name && recorded.id === replayed.id;
  return recorded.kind !== 'timer' || recorded.id === replayed.id;
}

/** Finds the first step that core does not match, for a replay that was rejected or failed. */
export function findDivergence(allRecorded: readonly Step[], allReplayed: readonly Step[]): Divergence {
  // A local activity is recorded when it ends, not when it starts, so its position is not compared.
  const isLocal = ({ kind }: Step): boolean => kind === 'local-activity';
  const locals = pairSteps(allRecorded.filter(isLocal), allReplayed.filter(isLocal))
    .filter(isPair)
    .filter((pair) => isCoreMatch(pair.recorded, pair.replayed));
  const matchedLocalSteps = new Set(locals.flatMap((pair) => [pair.recorded, pair.replayed]));
  const calledPatchIds = new Set(allReplayed.filter(({ kind }) => kind === 'patch').map(({ id }) => id));
  const recorded = allRecorded.filter(
    (step) =>
      !matchedLocalSteps.has(step) &&
      !(step.kind === 'patch' && step.options.deprecated && !calledPatchIds.has(step.id)),
  );
  const replayed = allReplayed.filter((step) => !matchedLocalSteps.has(step) && !(isLocal(step) && step.live));

  const matched: StepPair[] = [];
  for (const [i, step] of recorded.entries()) {
    const counterpart = replayed[i];
    if (!counterpart || !isCoreMatch(step, counterpart)) break;
    matched.push({ recorded: step, replayed: counterpart });
  }
  const rest = { recorded: recorded.slice(matched.length), replayed: replayed.slice(matched.length) };
  const earlierLocals = locals.filter(
    (pair) => Number(pair.recorded.eventId) < (rest.recorded[0]?.eventId ?? Infinity),
  );
  return {
    matched: [...matched, ...earlierLocals].sort((a, b) => Number(a.recorded.eventId) - Number(b.recorded.eventId)),
    ...rest,
  };
}

/** All rows of a divergence. The first difference is at index `matched.length`. */
export function getDivergenceRows({ matched, recorded, replayed }: Divergence): StepRow[] {
  const rest = Array.from({ length: Math.max(recorded.length, replayed.length) }, (_, i) => ({
    recorded: recorded[i],
    replayed: replayed[i],
  }));
  return [...matched, ...rest];
}

/** The rows around the `marked` indexes, as a finding's timeline. */
export function buildTimeline(
  rows: readonly StepRow[],
  marked: readonly number[],
  formatLabel: (step: Step) => string = formatStepLabel,
): TimelineRow[] {
  const shownIndexes = new Set(
    marked.flatMap((index) => Array.from({ length: ROWS_BEFORE + 1 + ROWS_AFTER }, (_, i) => index - ROWS_BEFORE + i)),
  );
  return [...shownIndexes]
    .sort((a, b) => a - b)
    .flatMap((index) => {
      const { recorded, replayed } = rows[index] ?? {};
      if (!recorded && !replayed) return [];
      return {
        ...(recorded && { eventId: recorded.eventId, recorded: formatLabel(recorded) }),
        ...(replayed && { replayed: formatLabel(replayed) }),
        ...(marked.includes(index) && { marked: true }),
      };
    });
}
