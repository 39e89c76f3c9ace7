import type { ChoiceValue, Draw } from '../simulation/choices.js';
import { DEFAULT_EVENT_LIMIT, EVENT_LIMIT_KEY, MAX_EVENT_LIMIT } from '../simulation/run-driver.js';
import { START_TIME_KEY } from '../simulation/run-start.js';
import type { ChoiceRecord, Comparison } from './generated-run.js';

export type Assignment = readonly [key: string, value: ChoiceValue];

/** The number of choices to try for one operand, when several have its value. */
const MAX_CANDIDATE_COUNT = 4;
const MAX_STRING_LENGTH = 10_000;
/** A number above this is taken for a time in milliseconds. */
const MIN_TIMESTAMP = 1e12;

/**
 * Changes of a run's choices that may give a comparison another outcome. An operand that equals a choice probably is
 * that choice, so it gets the other operand's value.
 */
export function listOperandMutations(
  comparison: Comparison,
  run: ChoiceRecord,
  generateMatch: (pattern: string) => string | undefined,
): Assignment[] {
  const { kind, left, right, isLeftKey } = comparison;
  const target = kind === 'pattern' ? generateMatch(String(right)) : right;
  if (target === undefined) return [];
  if (isLeftKey) return listNeighbors(target).map((value) => [String(left), value]);
  if (typeof left === 'number' && typeof target === 'number')
    return [...listNumberMutations(left, target, run), ...listNumberMutations(target, left, run)];
  const forward = listStringMutations(String(left), String(target), run.draws);
  return kind === 'pattern' ? forward : [...forward, ...listStringMutations(String(target), String(left), run.draws)];
}

function listNeighbors(value: ChoiceValue): ChoiceValue[] {
  return typeof value === 'number' ? [value, value + 1, value - 1] : [value];
}

/** The first and the latest, since a comparison in a loop is often about the latest result. */
function limitCandidates(draws: readonly Draw[]): readonly Draw[] {
  return draws.length > MAX_CANDIDATE_COUNT
    ? draws.toSpliced(MAX_CANDIDATE_COUNT / 2, draws.length - MAX_CANDIDATE_COUNT)
    : draws;
}

function listStringMutations(operand: string, target: string, draws: readonly Draw[]): Assignment[] {
  const lowerCaseOperand = operand.toLowerCase();
  const texts = draws.filter(
    ({ kind, value }) => (kind === 'string' || kind === 'untyped') && typeof value === 'string',
  );
  const equal = texts.filter(({ value }) => String(value).trim().toLowerCase() === lowerCaseOperand);
  // The operand can be a part of a choice, such as its prefix, or be built from one, as an error's text is.
  const related = texts.filter(({ value }) => {
    const text = String(value).toLowerCase();
    return (
      text.length > 1 && operand.length > 1 && (text.includes(lowerCaseOperand) || lowerCaseOperand.includes(text))
    );
  });
  const labelled = draws.filter(({ value, labels }) => value === operand && labels?.includes(target));
  return limitCandidates([...labelled, ...(equal.length > 0 ? equal : related)]).map(({ key }) => [key, target]);
}

function listNumberMutations(operand: number, target: number, run: ChoiceRecord): Assignment[] {
  const { draws } = run;
  if (operand > MIN_TIMESTAMP && target > MIN_TIMESTAMP) {
    const startMs = Number(draws.find(({ key }) => key === START_TIME_KEY)?.value);
    return [-1000, 1000].map((margin) => [START_TIME_KEY, Math.round(startMs + target - operand + margin)]);
  }
  const numbers = draws.filter(({ kind, value }) => kind !== 'setting' && typeof value === 'number');
  const equal = numbers.filter(({ value }) => value === operand);
  const isInteger = Number.isInteger(operand) && Number.isInteger(target);
  const assignments: Assignment[] = limitCandidates(equal).flatMap(({ key }) =>
    listNeighbors(target).map((value): Assignment => [key, value]),
  );
  for (const { key, labels, value } of draws)
    if (value === String(operand) && labels?.includes(String(target))) assignments.push([key, String(target)]);
  if (isInteger && target >= 0 && target < MAX_STRING_LENGTH) {
    const texts = draws.filter(({ kind, value }) => kind === 'string' && String(value).length === operand);
    for (const { key } of limitCandidates(texts))
      for (const length of [target, target + 1]) assignments.push([key, 'x'.repeat(length)]);
  }
  // The operand may be a sum or a product of choices.
  if (equal.length === 0) {
    for (const { key, value } of limitCandidates(numbers)) {
      const scaled = operand === 0 ? [] : [Math.ceil((Number(value) * target) / operand)];
      for (const estimate of [Math.round(Number(value) + target - operand), ...scaled])
        assignments.push([key, estimate], [key, estimate + 1]);
    }
  }
  // Or a counter, which needs a longer run.
  if (run.isAtEventLimit && isInteger && operand >= 0 && target > operand && target < MAX_EVENT_LIMIT) {
    const limit = Number(draws.find(({ key }) => key === EVENT_LIMIT_KEY)?.value ?? DEFAULT_EVENT_LIMIT);
    const estimate = Math.ceil((limit * (target + 2)) / Math.max(operand, 1));
    if (operand > 2) assignments.push([EVENT_LIMIT_KEY, Math.min(estimate, MAX_EVENT_LIMIT)]);
  }
  return assignments;
}
