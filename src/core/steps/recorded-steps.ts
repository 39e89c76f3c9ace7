import { EventType } from '../history/event-type.js';
import type { History, HistoryEvent } from '../history/history.js';
import { decodePayloadValue } from '../history/payload.js';
import { toMilliseconds, toNumber } from '../history/proto-values.js';
import type { PatchMarker } from './step.js';
import { createCancellationFields, type Step } from './step.js';
import {
  normalizeActivityOptions,
  normalizeChildOptions,
  normalizeContinueAsNewOptions,
  normalizeNexusOptions,
} from './step-options.js';
import {
  extractFailureContents,
  extractMemoPayloads,
  extractSearchAttributePayloads,
  formatUpsertKeys,
  toPayloadList,
} from './step-payloads.js';

/** The steps of a history, and the facts needed to compare a build's steps with them. */
export interface RecordedSteps {
  readonly steps: readonly Step[];
  /** The event that ended a step, by the step's own event id. */
  readonly outcomes: ReadonlyMap<number, HistoryEvent>;
  readonly markers: readonly PatchMarker[];
  /** The core flags that the history records, each with the first workflow task that used it. */
  readonly coreFlags: ReadonlyMap<number, number>;
  /** The namespace, if an event contains it. */
  readonly namespace: string | undefined;
  readonly runTimeoutMs: number;
  readonly executionTimeoutMs: number;
}

type RecordedStepFields = Pick<Step, 'kind'> & Partial<Step>;

/** What parsing an event needs from the preceding events. */
interface EventParseContext extends Pick<RecordedSteps, 'runTimeoutMs' | 'executionTimeoutMs'> {
  getStep(eventId: Parameters<typeof toNumber>[0]): Step | undefined;
}

const EMPTY_RECORD = {};

export function extractRecordedSteps({ events }: Pick<History, 'events'>): RecordedSteps {
  const start = events[0]?.workflowExecutionStartedEventAttributes;
  const byEventId = new Map<number, Step>();
  const outcomes = new Map<number, HistoryEvent>();
  const coreFlags = new Map<number, number>();
  const context: EventParseContext = {
    runTimeoutMs: toMilliseconds(start?.workflowRunTimeout),
    executionTimeoutMs: toMilliseconds(start?.workflowExecutionTimeout),
    getStep: (eventId) => byEventId.get(toNumber(eventId)),
  };
  let namespace = start?.parentWorkflowNamespace || undefined;
  let task = 0;

  events.forEach((event, index) => {
    if (event.eventType === EventType.WorkflowTaskCompleted) {
      task = index;
      for (const flag of event.workflowTaskCompletedEventAttributes?.sdkMetadata?.coreUsedFlags ?? []) {
        if (!coreFlags.has(flag)) coreFlags.set(flag, task);
      }
      return;
    }
    const contents = parseEvent(event, context);
    if (contents) {
      const { kind, name = '', id = '', options = EMPTY_RECORD, payloads = EMPTY_RECORD, failure, unknown } = contents;
      byEventId.set(index + 1, { kind, name, id, task, options, payloads, failure, unknown, eventId: index + 1 });
      namespace = event.startChildWorkflowExecutionInitiatedEventAttributes?.namespace || namespace;
    } else {
      const ended = toNumber(getInitiatingEventId(event));
      if (ended) outcomes.set(ended, event);
    }
  });

  const steps = [...byEventId.values()];
  const markers = steps
    .filter(({ kind }) => kind === 'patch')
    .map(({ id, options }) => ({ id, deprecated: options.deprecated === true }));
  return {
    steps,
    outcomes,
    markers,
    coreFlags,
    namespace,
    runTimeoutMs: context.runTimeoutMs,
    executionTimeoutMs: context.executionTimeoutMs,
  };
}

function parseEvent(event: HistoryEvent, context: EventParseContext): RecordedStepFields | undefined {
  switch (event.eventType) {
    case EventType.ActivityTaskScheduled: {
      const attributes = event.activityTaskScheduledEventAttributes ?? {};
      const options = normalizeActivityOptions(attributes, attributes.taskQueue?.name ?? '', context.runTimeoutMs);
      return {
        kind: 'activity',
        name: attributes.activityType?.name ?? '',
        id: attributes.activityId ?? '',
        options,
        payloads: { 'input[]': attributes.input?.payloads ?? [] },
      };
    }
    case EventType.TimerStarted: {
      const attributes = event.timerStartedEventAttributes ?? {};
      return {
        kind: 'timer',
        id: attributes.timerId ?? '',
        options: { duration: toMilliseconds(attributes.startToFireTimeout) },
      };
    }
    case EventType.MarkerRecorded:
      return parseMarker(event.markerRecordedEventAttributes ?? {});
    case EventType.StartChildWorkflowExecutionInitiated: {
      const attributes = event.startChildWorkflowExecutionInitiatedEventAttributes ?? {};
      const payloads = {
        'input[]': attributes.input?.payloads ?? [],
        ...extractMemoPayloads(attributes.memo?.fields),
        ...extractSearchAttributePayloads(attributes.searchAttributes?.indexedFields),
      };
      return {
        kind: 'child',
        name: attributes.workflowType?.name ?? '',
        id: attributes.workflowId ?? '',
        options: normalizeChildOptions(attributes, attributes.taskQueue?.name ?? ''),
        payloads,
      };
    }
    case EventType.NexusOperationScheduled: {
      const attributes = event.nexusOperationScheduledEventAttributes ?? {};
      return {
        kind: 'nexus',
        name: `${attributes.service}.${attributes.operation}`,
        options: normalizeNexusOptions(attributes, context.runTimeoutMs),
        payloads: { input: toPayloadList(attributes.input) },
      };
    }
    case EventType.SignalExternalWorkflowExecutionInitiated: {
      const attributes = event.signalExternalWorkflowExecutionInitiatedEventAttributes ?? {};
      const [name, id] = [attributes.signalName ?? '', attributes.workflowExecution?.workflowId ?? ''];
      return {
        kind: 'signal',
        name,
        id,
        options: { signalName: name, workflowId: id },
        payloads: { 'input[]': attributes.input?.payloads ?? [] },
      };
    }
    case EventType.RequestCancelExternalWorkflowExecutionInitiated: {
      const id =
        event.requestCancelExternalWorkflowExecutionInitiatedEventAttributes?.workflowExecution?.workflowId ?? '';
      return { kind: 'cancel-workflow', id, options: { workflowId: id } };
    }
    case EventType.ActivityTaskCancelRequested:
    case EventType.NexusOperationCancelRequested:
    case EventType.TimerCanceled: {
      const request =
        event.activityTaskCancelRequestedEventAttributes ?? event.nexusOperationCancelRequestedEventAttributes;
      const target = context.getStep(request?.scheduledEventId ?? event.timerCanceledEventAttributes?.startedEventId);
      return target ? createCancellationFields(target) : { kind: 'cancel' };
    }
    case EventType.UpsertWorkflowSearchAttributes: {
      const fields = event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields ?? {};
      const payloads = extractSearchAttributePayloads(fields);
      // Core adds this upsert after each patch marker; the workflow did not issue it.
      if ('TemporalChangeVersion' in fields && Object.keys(fields).length === 1) return undefined;
      return { kind: 'search-attributes', name: formatUpsertKeys(payloads), payloads };
    }
    case EventType.WorkflowPropertiesModified: {
      const payloads = extractMemoPayloads(event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields);
      return { kind: 'memo', name: formatUpsertKeys(payloads), payloads };
    }
    case EventType.WorkflowExecutionUpdateAccepted: {
      const attributes = event.workflowExecutionUpdateAcceptedEventAttributes ?? {};
      return {
        kind: 'update-accepted',
        name: attributes.acceptedRequest?.input?.name ?? '',
        id: attributes.protocolInstanceId ?? '',
      };
    }
    case EventType.WorkflowExecutionUpdateCompleted: {
      const attributes = event.workflowExecutionUpdateCompletedEventAttributes ?? {};
      const outcome = attributes.outcome?.failure
        ? extractFailureContents(attributes.outcome.failure)
        : { payloads: { result: attributes.outcome?.success?.payloads ?? [] } };
      return {
        kind: 'update-completed',
        name: context.getStep(attributes.acceptedEventId)?.name ?? '',
        id: attributes.meta?.updateId ?? '',
        ...outcome,
      };
    }
    case EventType.WorkflowExecutionCompleted:
      return {
        kind: 'complete',
        payloads: { result: event.workflowExecutionCompletedEventAttributes?.result?.payloads ?? [] },
      };
    case EventType.WorkflowExecutionFailed:
      return { kind: 'fail', ...extractFailureContents(event.workflowExecutionFailedEventAttributes?.failure) };
    case EventType.WorkflowExecutionCanceled:
      return { kind: 'cancelled' };
    case EventType.WorkflowExecutionContinuedAsNew: {
      const attributes = event.workflowExecutionContinuedAsNewEventAttributes ?? {};
      const name = attributes.workflowType?.name ?? '';
      const payloads = {
        'input[]': attributes.input?.payloads ?? [],
        ...extractMemoPayloads(attributes.memo?.fields),
        ...extractSearchAttributePayloads(attributes.searchAttributes?.indexedFields),
      };
      const options = {
        workflowType: name,
        ...normalizeContinueAsNewOptions(attributes, attributes.taskQueue?.name ?? '', context),
      };
      return { kind: 'continue-as-new', name, options, payloads };
    }
    default:
      return undefined;
  }
}

function parseMarker({
  markerName,
  details,
}: NonNullable<HistoryEvent['markerRecordedEventAttributes']>): RecordedStepFields {
  const getDetail = (key: string): unknown => decodePayloadValue(details?.[key]?.payloads?.[0]);
  if (markerName === 'core_patch') {
    // Older versions of core wrote the id and the flag as two payloads of raw bytes.
    const getRawDetail = (key: string): Uint8Array | undefined => details?.[key]?.payloads?.[0]?.data ?? undefined;
    const data = (getDetail('patch-data') ?? {
      id: new TextDecoder().decode(getRawDetail('patch_id')),
      deprecated: Boolean(getRawDetail('deprecated')?.[0]),
    }) as Partial<PatchMarker>;
    return {
      kind: 'patch',
      name: String(data.id),
      id: String(data.id),
      options: { deprecated: data.deprecated === true },
    };
  }
  if (markerName === 'core_local_activity') {
    const data = (getDetail('data') ?? {}) as { seq?: number; activity_type?: string };
    const input = details?.input?.payloads;
    const known = input ? { payloads: { 'input[]': input } } : { unknown: ['input'] };
    return { kind: 'local-activity', name: String(data.activity_type ?? ''), id: String(data.seq), ...known };
  }
  return { kind: 'marker', name: markerName ?? '' };
}

/** The id of the event that initiated the activity, timer, child workflow or Nexus operation that `event` ends. */
function getInitiatingEventId(event: HistoryEvent): Parameters<typeof toNumber>[0] {
  if (event.eventType === EventType.WorkflowTaskScheduled || event.eventType === EventType.WorkflowTaskStarted)
    return 0;
  const scheduled =
    event.activityTaskCompletedEventAttributes ??
    event.activityTaskFailedEventAttributes ??
    event.activityTaskTimedOutEventAttributes ??
    event.activityTaskCanceledEventAttributes ??
    event.nexusOperationCompletedEventAttributes ??
    event.nexusOperationFailedEventAttributes ??
    event.nexusOperationTimedOutEventAttributes ??
    event.nexusOperationCanceledEventAttributes;
  const initiated =
    event.childWorkflowExecutionCompletedEventAttributes ??
    event.childWorkflowExecutionFailedEventAttributes ??
    event.childWorkflowExecutionCanceledEventAttributes ??
    event.childWorkflowExecutionTimedOutEventAttributes ??
    event.childWorkflowExecutionTerminatedEventAttributes ??
    event.startChildWorkflowExecutionFailedEventAttributes;
  return scheduled?.scheduledEventId ?? initiated?.initiatedEventId ?? event.timerFiredEventAttributes?.startedEventId;
}
