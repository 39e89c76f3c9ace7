// A shortened timer gets a duration that ends in 53 ms. That identifies it in a golden with no `timerDurationsMs`.
const STEP_MS = 100;
const REMAINDER_MS = 53;

/** The smallest shortened duration that is at least `minimumMs`. */
export function computeShortenedDuration(minimumMs: number): number {
  return Math.max(Math.ceil((minimumMs - REMAINDER_MS) / STEP_MS), 0) * STEP_MS + REMAINDER_MS;
}

/** Whether a timer of `recordedMs` was shortened, in a golden whose manifest entry has `timerCapMs`. */
export function isShortenedDuration(recordedMs: unknown, timerCapMs: number | undefined): boolean {
  if (typeof recordedMs !== 'number' || timerCapMs === undefined) return false;
  return recordedMs === timerCapMs || (recordedMs < timerCapMs && recordedMs % STEP_MS === REMAINDER_MS);
}
