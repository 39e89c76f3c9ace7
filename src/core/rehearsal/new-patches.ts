import type { ScenarioRun } from './scenario-run.js';

export type PatchesInCode = Readonly<Record<'patched' | 'deprecated', readonly string[]>>;

/** One build's patches, from its code, its config and its reference runs. */
export interface BuildPatches {
  readonly inCode: PatchesInCode;
  readonly declinedPatches: readonly string[];
  readonly runs: readonly Pick<ScenarioRun, 'calledPatches' | 'declinedPatches'>[];
}

/** The patches that are active on `to` and not on `from`. */
export function findNewPatches(from: BuildPatches, to: BuildPatches): string[] {
  const oldPatches = [...listActivePatches(from), ...from.inCode.deprecated];
  return listActivePatches(to).filter((id) => !oldPatches.includes(id));
}

function listActivePatches({ inCode, declinedPatches, runs }: BuildPatches): string[] {
  const inactive = new Set([...declinedPatches, ...runs.flatMap((run) => run.declinedPatches)]);
  const known = new Set([...inCode.patched, ...runs.flatMap((run) => run.calledPatches)]);
  return [...known.difference(inactive)].sort();
}
