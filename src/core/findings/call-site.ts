import type { SourceLocation } from '../finding.js';
import { computeStepSignature } from '../steps/shift.js';
import type { Step } from '../steps/step.js';
import type { CodeLocation, DiagnosisContext } from './diagnosis-context.js';

/** Where an added step most likely comes from. */
export interface AddedCallSite {
  readonly location: CodeLocation;
  /** A sentence that lists the candidates if identical calls on several lines could each be the new one, or ''. */
  readonly remark: string;
}

/**
 * Locates the added step `steps[index]`. Identical consecutive calls are interchangeable for core, so they are told
 * apart by call site: a single call next to a loop is assumed to be the new one. With `maskGenerated`, calls that
 * differ only in UUIDs and timestamps count as identical.
 */
export function locateAddedStep(
  context: DiagnosisContext,
  steps: readonly Step[],
  index: number,
  { maskGenerated = true } = {},
): AddedCallSite {
  const getSignature = (position: number): string | undefined =>
    steps[position] && computeStepSignature(steps[position], context.tolerance, maskGenerated);
  const signature = getSignature(index);
  let [start, end] = [index, index + 1];
  while (start > 0 && getSignature(start - 1) === signature) start--;
  while (end < steps.length && getSignature(end) === signature) end++;

  const listFrames = createFrameLister(context);
  const sites = [...Map.groupBy(steps.slice(start, end), (step) => listFrames(step).map(formatLine).join()).values()];
  const singleCalls = sites.filter((calls) => calls.length === 1).flat();
  const added = singleCalls.at(-1) ?? steps[index];
  const neighbors = [...sites.map(([first]) => first), steps[end], steps[start - 1]];

  // Calls through one helper function have the same innermost frame, so the first frame that differs is reported.
  const locate = (step: Step | undefined): CodeLocation => {
    const frames = listFrames(step);
    const lines = frames.map(formatLine);
    const neighborLines = neighbors
      .filter((neighbor) => neighbor?.kind === step?.kind && neighbor?.name === step?.name)
      .map((neighbor) => listFrames(neighbor).map(formatLine))
      .find((candidate) => candidate[0] === lines[0] && candidate.join() !== lines.join());
    const source = neighborLines && frames.find((_, depth) => lines[depth] !== neighborLines[depth]);
    return { ...context.locator.locateStack(step?.stack), ...(source && { source }) };
  };
  const candidates = sites.flatMap(([first]) => locate(first).source ?? []).map(formatLine);
  return {
    location: locate(added),
    remark:
      candidates.length > 1
        ? ` The calls at ${new Intl.ListFormat('en').format(candidates)} have the same input, so the history does not show which one is new.`
        : '',
  };
}

/** Returns a function that lists the frames of a step's stack in the user's code, innermost first. */
function createFrameLister({ locator }: DiagnosisContext): (step: Step | undefined) => SourceLocation[] {
  // `locateStack` returns the workflow function for a frame outside the user's code.
  const fallback = locator.locateStack(undefined).source;
  const sourcesByPosition = new Map<string, SourceLocation[]>();
  return (step) =>
    (step?.stack ?? []).flatMap(({ line, column }) =>
      sourcesByPosition.getOrInsertComputed(`${line}:${column}`, () => {
        const { source } = locator.locateStack([{ line, column }]);
        if (!source || (fallback && formatLine(source) === formatLine(fallback) && source.column === fallback.column))
          return [];
        return [source];
      }),
    );
}

function formatLine({ file, line }: SourceLocation): string {
  return `${file}:${line}`;
}
