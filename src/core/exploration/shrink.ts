import type { RunChoices } from '../simulation/choices.js';
import { DEFAULT_EVENT_LIMIT, EVENT_LIMIT_KEY } from '../simulation/run-driver.js';
import type { ChoiceRecord } from './generated-run.js';
import { assignChoices } from './search.js';

const MAX_ROUND_COUNT = 60;

/**
 * Finds a simpler run with the same difference: fewer events, fewer choices off their defaults, and shorter lists.
 * `findFirstMatch` runs the candidates and returns the first that still shows the difference.
 */
export async function shrinkRun<Run extends ChoiceRecord>(
  original: Run,
  batchSize: number,
  findFirstMatch: (candidates: readonly RunChoices[]) => Promise<Run | undefined>,
): Promise<Run> {
  let smallest = original;
  const tried = new Set([serializeChoices(original.choices)]);
  for (let round = 0; round < MAX_ROUND_COUNT; round++) {
    const candidates = listSimplerChoices(smallest)
      .filter((choices) => !tried.has(serializeChoices(choices)))
      .take(batchSize)
      .toArray();
    if (candidates.length === 0) break;
    for (const choices of candidates) tried.add(serializeChoices(choices));
    smallest = (await findFirstMatch(candidates)) ?? smallest;
  }
  return smallest;
}

function serializeChoices({ values, seedValues }: RunChoices): string {
  return JSON.stringify([[...values].sort(), Boolean(seedValues)]);
}

/** The candidates that simplify most come first. */
function* listSimplerChoices({ choices, draws, eventKeys }: ChoiceRecord): Generator<RunChoices> {
  const limit = Number(choices.values.get(EVENT_LIMIT_KEY) ?? DEFAULT_EVENT_LIMIT);
  const eventCount = Math.min(eventKeys.length, limit);
  if (choices.seedValues) yield { values: choices.values };
  const keys = [...choices.values.keys()].filter((key) => key !== EVENT_LIMIT_KEY);
  const removeKeys = (removed: readonly string[]): RunChoices => ({
    ...choices,
    values: new Map(choices.values.entries().filter(([key]) => !removed.includes(key))),
  });
  for (let size = keys.length; size > 1 && size >= keys.length / 4; size = Math.floor(size / 2))
    for (let start = 0; start < keys.length; start += size) yield removeKeys(keys.slice(start, start + size));
  for (const count of listSmallerCounts(eventCount)) yield assignChoices(choices, [[EVENT_LIMIT_KEY, count]]);
  for (const key of keys) yield removeKeys([key]);
  for (const { key, kind, value } of draws) {
    if (kind !== 'length' || !choices.values.has(key)) continue;
    for (const length of listSmallerCounts(Number(value)))
      if (length > 1) yield assignChoices(choices, [[key, length]]);
  }
}

/** 0, then counts that halve the distance to `count`. */
function* listSmallerCounts(count: number): Generator<number> {
  for (let distance = count; distance >= 1; distance = Math.floor(distance / 2)) yield count - distance;
}
