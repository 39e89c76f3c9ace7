import type { Failure, Payload } from '../history/history.js';
import type { Step, StepPayloads } from './step.js';

type PayloadMap = Readonly<Record<string, Payload>> | null | undefined;

/** Search attributes that core or the server set automatically. */
const SYSTEM_ATTRIBUTE = /^(Temporal[A-Z]|BuildIds$|BinaryChecksums$)/;

export function extractMemoPayloads(fields: PayloadMap): StepPayloads {
  return Object.fromEntries(Object.entries(fields ?? {}).map(([key, payload]) => [`memo.${key}`, [payload]]));
}

export function extractSearchAttributePayloads(fields: PayloadMap): StepPayloads {
  const userAttributes = Object.entries(fields ?? {}).filter(([key]) => !SYSTEM_ATTRIBUTE.test(key));
  return Object.fromEntries(userAttributes.map(([key, payload]) => [`searchAttributes.${key}`, [payload]]));
}

/** The keys that an upsert sets, such as "stage, tier". */
export function formatUpsertKeys(payloads: StepPayloads): string {
  return Object.keys(payloads)
    .map((path) => path.slice(path.indexOf('.') + 1))
    .sort()
    .join(', ');
}

export function toPayloadList(payload: Payload | null | undefined): Payload[] {
  return payload ? [payload] : [];
}

/** The comparable content of a failure and its causes, without stack traces. */
export function extractFailureContents(failure: Failure | null | undefined): Pick<Step, 'failure' | 'payloads'> {
  const payloads: Record<string, readonly Payload[]> = {};
  const describeFailure = (current: Failure, path: string): unknown => {
    const info = current.applicationFailureInfo;
    payloads[`${path}.details[]`] = (info ?? current.canceledFailureInfo)?.details?.payloads ?? [];
    // A failure converter may move the message here, so that a codec can encrypt it.
    payloads[`${path}.encoded`] = toPayloadList(current.encodedAttributes);
    return {
      message: current.message ?? '',
      type: info?.type ?? '',
      nonRetryable: info?.nonRetryable ?? false,
      cause: current.cause ? describeFailure(current.cause, `${path}.cause`) : undefined,
    };
  };
  return { failure: describeFailure(failure ?? {}, 'failure'), payloads };
}
