import type { AgentEvent } from '../agents/events.js';
import type { Finding } from '../finding.js';
import type { CodeLocation } from '../findings/diagnosis-context.js';
import type { Explanation } from '../findings/explanation.js';
import type { History } from '../history/history.js';
import { isRunOpen } from '../history/replay-plan.js';
import type { PatchCall } from '../steps/replay-trace.js';
import type { Result } from './report.js';

/** A call of `patched` or `deprecatePatch` in a replay. It has a location if the replay ran with `detail`. */
export interface LocatedGateCall extends Omit<PatchCall, 'stack'>, CodeLocation {}

export type RunMetadata = Pick<
  Result,
  'workflowId' | 'runId' | 'workflowType' | 'events' | 'open' | 'stuck' | 'markers'
>;

/** One history on one build, before the comparison with the baseline and the config's expectations. */
export interface HistoryAnalysis extends RunMetadata {
  readonly findings: readonly Finding[];
  readonly gates?: readonly LocatedGateCall[];
  /** The step that a control could rename. */
  readonly renamable?: string;
  /** Only with the `agentEvents` option. */
  readonly agentEvents?: readonly AgentEvent[] | undefined;
  /** Only with the `detail` option. */
  readonly explanation?: Explanation;
}

export const UNKNOWN_RUN: RunMetadata = { workflowId: '', runId: '', workflowType: '', events: 0, open: false };

export function extractRunMetadata(history: History): RunMetadata {
  const { workflowId, runId, workflowType, events } = history;
  return { workflowId, runId, workflowType, events: events.length, open: isRunOpen(history) };
}

/** A check that could not be made. */
export function createFailedAnalysis(
  metadata: RunMetadata,
  kind: Finding['kind'],
  { message, next }: { message: string; next?: string | undefined },
): HistoryAnalysis {
  return { ...metadata, findings: [{ kind, message, ...(next && { fix: next }) }] };
}
