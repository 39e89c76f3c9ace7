import type { Finding } from '../finding.js';
import type { Payload } from '../history/history.js';
import {
  decodePayloadValue,
  getPayloadEncoding,
  hasStandardEncoding,
  iteratePayloads,
  OpaquePayload,
} from '../history/payload.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { ReplayTrace } from '../steps/replay-trace.js';
import { getFailureText } from './task-failed.js';

const STORAGE_REFERENCE_TYPE = 'temporal.api.sdk.v1.ExternalStorageReference';
const MISSING_CODEC_FIX =
  "Pass your worker's dataConverter with --worker-options, or a codec server with --codec-endpoint.";

/**
 * For a replay that did not pass. If the workflow received a payload that the build can't read, the verdict is void.
 * `hasConverter`: the build has its own payload converter, which may read any encoding.
 */
export function detectUnreadablePayloads(
  { verdict, activations }: ReplayTrace,
  hasConverter: boolean,
): Finding | undefined {
  for (const payload of iteratePayloads(activations.map(({ jobs }) => jobs))) {
    if (!isReadable(payload, hasConverter)) return createMissingCodecFinding(describePayload(payload));
    if (verdict.type !== 'accepted' && !hasConverter && isMalformedJson(payload)) {
      return {
        kind: 'unreadable-history',
        message: 'The workflow receives a payload whose encoding is "json/plain" and whose data is not JSON.',
        fix: `If a codec encodes it: ${MISSING_CODEC_FIX} Otherwise export the history again: temporal workflow show --workflow-id ID --output json`,
      };
    }
  }
  if (verdict.type !== 'task-failed') return undefined;
  const encoding = /^Unknown encoding: (.*)/.exec(getFailureText(verdict.failure).message)?.[1];
  return encoding === undefined ? undefined : createMissingCodecFinding(describeEncoding(encoding));
}

/**
 * Excludes from comparison the recorded payloads that the build can't read, such as the workflow's result. Replay never
 * decodes those. Returns `undefined` if there is none.
 */
export function excludeUnreadablePayloads(
  recording: RecordedSteps,
  hasConverter: boolean,
): { recording: RecordedSteps; note: Finding } | undefined {
  let note: Finding | undefined;
  const steps = recording.steps.map((step) => {
    const paths: string[] = [];
    for (const [path, payloads] of Object.entries(step.payloads)) {
      const payload = payloads.find((candidate) => !isReadable(candidate, hasConverter));
      if (!payload) continue;
      paths.push(path);
      note ??= {
        kind: 'payloads-not-compared',
        eventId: step.eventId,
        message: `Some recorded values were not compared. ${describePayload(payload)} The workflow does not read them, so the replay is valid.`,
        fix: MISSING_CODEC_FIX,
      };
    }
    return paths.length > 0 ? { ...step, unknown: [...(step.unknown ?? []), ...paths] } : step;
  });
  return note && { recording: { ...recording, steps }, note };
}

function createMissingCodecFinding(message: string): Finding {
  return { kind: 'missing-codec', message, fix: MISSING_CODEC_FIX };
}

function isReadable(payload: Payload, hasConverter: boolean): boolean {
  return !isStorageReference(payload) && (hasConverter || hasStandardEncoding(payload));
}

function isStorageReference({ metadata }: Payload): boolean {
  const messageType = metadata?.messageType;
  return messageType !== undefined && new TextDecoder().decode(messageType) === STORAGE_REFERENCE_TYPE;
}

function isMalformedJson(payload: Payload): boolean {
  const value = decodePayloadValue(payload);
  return value instanceof OpaquePayload && value.encoding === 'json/plain';
}

function describePayload(payload: Payload): string {
  return isStorageReference(payload)
    ? 'The history refers to payloads in external storage.'
    : describeEncoding(getPayloadEncoding(payload));
}

function describeEncoding(encoding: string): string {
  return `The history has payloads with the encoding ${JSON.stringify(encoding)}, which the build can't read.`;
}
