import { isDeepStrictEqual } from 'node:util';
import type { CallOutcome, RunReport, SwitchReport } from './report.js';

type RunOutputs = Pick<RunReport, 'result' | 'answers'>;

/** How the result and the step responses of a switched run compare with those of the two builds' reference runs. */
export interface OutputComparison {
  readonly matches: NonNullable<SwitchReport['matches']>;
  /** The outputs that neither build produces by itself. */
  readonly mismatches: readonly { readonly name: string; readonly isFault: boolean }[];
}

const RESULT = 'result';

function listOutputs({ result, answers }: RunOutputs): Map<string, CallOutcome | undefined> {
  return new Map([
    [RESULT, result],
    ...answers.map(({ step, label, ...outcome }) => [`response to step ${step} (${label})`, outcome] as const),
  ]);
}

/** `from` and `to` are each build's finished runs. Where the runs of one build differ, any value matches. */
export function compareRunOutputs(
  run: RunOutputs,
  from: readonly RunOutputs[],
  to: readonly RunOutputs[],
): OutputComparison {
  const outputs = [...listOutputs(run)].map(([name, outcome]) => {
    const [fromSamples = [], toSamples = []] = [from, to].map((runs) =>
      runs.map((reference) => listOutputs(reference).get(name)),
    );
    const buildsAgree = matchesSamples(fromSamples[0], toSamples) && matchesSamples(toSamples[0], fromSamples);
    const isNewFailure =
      outcome?.type !== 'completed' && ![...fromSamples, ...toSamples].some((sample) => sample?.type === outcome?.type);
    return {
      name,
      matchesFrom: matchesSamples(outcome, fromSamples),
      matchesTo: matchesSamples(outcome, toSamples),
      // A query during the run may rightly show a mix of old and new behaviour.
      isFault: name === RESULT || buildsAgree || isNewFailure,
    };
  });
  const mismatches = outputs
    .filter(({ matchesFrom, matchesTo }) => !matchesFrom && !matchesTo)
    .map(({ name, isFault }) => ({ name, isFault }));
  if (mismatches.length > 0) return { matches: 'neither', mismatches };
  // A response from before the switch may match one build and the result the other. The result then decides.
  const distinguishing = outputs.find(({ matchesFrom, matchesTo }) => matchesFrom !== matchesTo);
  return { matches: distinguishing ? (distinguishing.matchesFrom ? 'from' : 'to') : 'both', mismatches };
}

function matchesSamples(value: unknown, samples: readonly unknown[]): boolean {
  if (samples.length === 0) return false;
  if (samples.some((sample) => isDeepStrictEqual(sample, value))) return true;
  if (samples.every((sample) => isDeepStrictEqual(sample, samples[0]))) return false;

  const [valueParts, ...sampleParts] = [value, ...samples].map(splitValue);
  const keys = sampleParts.map((parts) => JSON.stringify(Object.keys(parts ?? {}).sort()));
  if (sampleParts.includes(undefined) || new Set(keys).size > 1)
    return samples.some((each) => typeof each === typeof value);
  if (!valueParts || JSON.stringify(Object.keys(valueParts).sort()) !== keys[0]) return false;
  return Object.entries(valueParts).every(([key, part]) =>
    matchesSamples(
      part,
      sampleParts.map((parts) => parts?.[key]),
    ),
  );
}

/** The fields of an object, the items of a list, or the words of a text that has several. */
function splitValue(value: unknown): Record<string, unknown> | undefined {
  if (typeof value === 'object' && value !== null) return { ...value };
  const words = typeof value === 'string' ? value.split(/[\s,;"]+/) : [];
  return words.length > 1 ? Object.fromEntries(words.entries()) : undefined;
}
