import type { temporal } from '@temporalio/proto';

import { toMilliseconds } from './proto-values.js';

/** An event as protobufjs decodes it: camelCase fields, numeric enums, `Long` for int64, bytes as `Uint8Array`. */
export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;
export type Payload = temporal.api.common.v1.IPayload;
export type Failure = temporal.api.failure.v1.IFailure;

/** The events of one run, validated: `events[i]` has the id `i + 1`, and the first one starts the workflow. */
export interface History {
  readonly events: readonly HistoryEvent[];
  readonly workflowType: string;
  readonly taskQueue: string;
  /** Empty if unknown: servers before 1.21 omit it from the start event. */
  readonly workflowId: string;
  /** The run's own id; for a reset run, the id that the reset gave it. */
  readonly runId: string;
  /** The file held payloads as decoded JSON, so `null` may read as `undefined`, and key order and bytes may differ. */
  readonly lossy: boolean;
}

/** An event's time in ISO 8601. */
export function formatEventTime(event: HistoryEvent | undefined): string {
  return new Date(Math.min(toMilliseconds(event?.eventTime), 8e15)).toISOString();
}

/** Where histories come from. A file, or bytes in any supported format, may contain several. */
export type HistorySource = HistorySourceMetadata & ({ readonly file: string } | { readonly bytes: Uint8Array });

interface HistorySourceMetadata {
  /** Its name in reports: a relative path, `stdin`, or `namespace/workflowId/runId`. */
  readonly name: string;
  /** Payload values must not be shown: the data came from a server. */
  readonly confidential?: boolean;
  readonly namespace?: string;
  /** These two override the values in the events. */
  readonly workflowId?: string;
  readonly runId?: string;
  /** The bytes were encoded from a history in a lossy format. */
  readonly lossy?: boolean;
  /** Its timers were shortened to at most this many milliseconds when it was recorded. */
  readonly timerCapMs?: number;
  /** For each shortened timer, by its id, the milliseconds that the workflow requested. */
  readonly timerDurationsMs?: Readonly<Record<string, number>>;
  /** The namespace is known to have the standard default retry policy, as for a golden or a generated run. */
  readonly hasStandardRetryDefaults?: boolean;
}
