import type { RunEvent } from '../simulation/run-driver.js';
import { truncateText } from '../text.js';

const MAX_VALUE_LENGTH = 160;
const MAX_INPUT_LENGTH = 600;
const MAX_EVENT_COUNT = 24;

export function formatArguments(values: readonly unknown[], maxLength = MAX_INPUT_LENGTH): string {
  const formatValue = (value: unknown): string =>
    JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? String(item) : item)) ?? 'undefined';
  return truncateText(values.map(formatValue).join(', '), maxLength);
}

export interface EventDetails {
  /** The arguments or the result of each event whose value is worth showing, by key. */
  readonly values: ReadonlyMap<string, unknown>;
  /** Replacements for an event's outcome, by key. */
  readonly labels: ReadonlyMap<string, string>;
}

/** "ship fails", "signal approve", 'charge returns {"status":"review"}'. */
export function describeEvent({ key, subject, outcome, name }: RunEvent, details?: EventDetails): string {
  const value = details?.values.get(key);
  if (!outcome) {
    if (!name) return 'the workflow is cancelled';
    const input = Array.isArray(value) && value.length > 0 ? `(${formatArguments(value, MAX_VALUE_LENGTH)})` : '';
    return `${subject} ${name}${input}`;
  }
  if (outcome === 'starts') return `${subject} starts`;
  const label = details?.labels.get(key);
  const hasResult = outcome === 'completes' && value !== undefined;
  return `${subject} ${label ?? (hasResult ? `returns ${formatArguments([value], MAX_VALUE_LENGTH)}` : outcome)}`;
}

/** Joins repeats, and leaves out the middle of a long run. */
export function abbreviateEvents(descriptions: readonly string[]): string[] {
  const abbreviated: string[] = [];
  for (let index = 0; index < descriptions.length;) {
    const countRepeats = (period: number): number => {
      let end = index + period;
      while (end < descriptions.length && descriptions[end] === descriptions[end - period]) end++;
      return Math.floor((end - index) / period);
    };
    const period = [1, 2, 3].find((length) => countRepeats(length) >= 3);
    const repeatCount = period ? countRepeats(period) : 1;
    const cycle = descriptions.slice(index, index + (period ?? 1)).join(' and ');
    abbreviated.push(period ? `${cycle} (${repeatCount} times)` : cycle);
    index += (period ?? 1) * repeatCount;
  }
  if (abbreviated.length <= MAX_EVENT_COUNT) return abbreviated;
  const half = MAX_EVENT_COUNT / 2;
  return [
    ...abbreviated.slice(0, half),
    `${abbreviated.length - MAX_EVENT_COUNT} more events`,
    ...abbreviated.slice(-half),
  ];
}
