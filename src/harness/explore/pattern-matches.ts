import type { RunFeedback } from '../../core/exploration/generated-run.js';

const matchesByPattern = new Map<string, string | undefined>();

/** A string that `pattern` matches, once `generateMatches` has seen it. Undefined if its syntax is not supported. */
export function getMatch(pattern: string): string | undefined {
  return matchesByPattern.get(pattern);
}

/** Generates a match for each regular expression that the runs have applied. */
export async function generateMatches(feedbacks: readonly RunFeedback[]): Promise<void> {
  for (const { kind, right } of feedbacks.flatMap(({ comparisons }) => comparisons)) {
    const pattern = String(right);
    if (kind !== 'pattern' || matchesByPattern.has(pattern)) continue;
    const { sample, stringMatching } = await import('fast-check');
    try {
      const [match] = await sample(stringMatching(new RegExp(pattern), { size: 'xsmall' }), { seed: 1, numRuns: 1 });
      matchesByPattern.set(pattern, match);
    } catch {
      matchesByPattern.set(pattern, undefined);
    }
  }
}
