import type { google } from '@temporalio/proto';

type Duration = google.protobuf.IDuration | null | undefined;

/** An int64 of a decoded or a hand-made message. */
export function toNumber(value: number | { toNumber(): number } | null | undefined): number {
  return typeof value === 'number' ? value : (value?.toNumber() ?? 0);
}

/** A duration or a timestamp in milliseconds; 0 if it is not set. */
export function toMilliseconds(duration: Duration): number {
  return duration ? toNumber(duration.seconds) * 1000 + Math.round((duration.nanos ?? 0) / 1e6) : 0;
}
