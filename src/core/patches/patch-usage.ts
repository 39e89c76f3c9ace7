import type { HistoryAnalysis } from '../check/history-analysis.js';
import { isReplayComplete } from '../finding-kinds.js';
import { isSdkPatch, type PatchCallSite } from './patch-call-site.js';

/** One history, replayed on the build with a patch's next step taken. */
export interface StepTrial {
  readonly id: string;
  readonly step: 'deprecate' | 'remove';
  readonly passed: boolean;
}

/** An analysis by a build with probes. The extra fields are set if the history replayed to its end. */
export interface ProbedReplay extends HistoryAnalysis {
  /** The probes that its recorded workflow tasks executed. */
  readonly executedProbes?: readonly number[];
  readonly trials?: readonly StepTrial[];
  /** The patches that the worker's own `patchActivationCallback` would decline for this run. */
  readonly declined?: readonly string[];
}

/** How one run used one patch. */
export interface PatchUsage {
  readonly id: string;
  /** `none` also for a run that took the old path first, and got its marker at a later call. */
  readonly marker: 'none' | 'marker' | 'deprecated';
  /** The replay of a recorded task called it. */
  readonly reached: boolean;
  readonly call: PatchCallSite['call'] | undefined;
}

/** A call in a workflow task that is not yet recorded does not count: the run will get its marker there. */
export function getPatchUsages({ markers = [], gates = [] }: HistoryAnalysis): PatchUsage[] {
  const recorded = gates.filter(({ live }) => !live);
  const ids = new Set([...markers, ...recorded].map(({ id }) => id).filter((id) => !isSdkPatch(id)));
  return [...ids].map((id) => {
    const patchMarkers = markers.filter((marker) => marker.id === id);
    const calls = recorded.filter((gate) => gate.id === id);
    const unmarked = patchMarkers.length === 0 || calls.some(({ taken }) => !taken);
    return {
      id,
      marker: unmarked ? 'none' : patchMarkers.every(({ deprecated }) => deprecated) ? 'deprecated' : 'marker',
      reached: calls.length > 0,
      call: calls[0] && (calls[0].deprecated ? 'deprecatePatch' : 'patched'),
    };
  });
}

/** Whether the replay reached the end of the history. */
export function wasReplayed({ findings }: HistoryAnalysis): boolean {
  return isReplayComplete(findings);
}

/** Whether the history's markers are known. A process that crashed has not reported them. */
export function wasRead({ findings }: HistoryAnalysis): boolean {
  const unreadKinds = ['unreadable-history', 'build-problem', 'replay-crashed', 'never-yields', 'out-of-memory'];
  return !findings.some(({ kind }) => unreadKinds.includes(kind));
}
