import type { AgentEvent } from '../agents/events.js';
import type { Result } from './report.js';

/** The events that the harness emits. */
export type HarnessEvent =
  /** A slow step has begun: "installing main", "rehearsing order". */
  | { readonly type: 'activity'; readonly message: string }
  /** `total` is absent while it is not known. */
  | { readonly type: 'progress'; readonly done: number; readonly total?: number | undefined }
  | { readonly type: 'result'; readonly result: Result }
  /** Once for each history, however many builds replay it. `history` is its name in the report. */
  | (AgentEvent & { readonly history: string });

export const AGENT_EVENT_TYPES: readonly AgentEvent['type'][] = (['turn', 'step', 'tool'] as const).flatMap((name) => [
  `${name}.started` as const,
  `${name}.ended` as const,
]);
