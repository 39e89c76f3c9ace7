import type { SerializationContext } from '@temporalio/common';
import type { History, HistoryEvent } from '../../core/history/history.js';
import { decodePayloadValue, iteratePayloads } from '../../core/history/payload.js';
import { toNexusContext } from '../../core/steps/serialization-context.js';
import type { PayloadBatch } from '../replay/replay-service.js';

/** The payloads of `history` that went through the codecs, with the context in which the SDK encoded them. */
export function listPayloadBatches({ events, workflowId }: History, namespace: string): PayloadBatch[] {
  const workflowContext = { type: 'workflow', namespace, workflowId } as const;
  const createActivityContext = (activityId: unknown, isLocal: boolean): SerializationContext => ({
    ...workflowContext,
    type: 'activity',
    activityId: String(activityId),
    isLocal,
  });
  const started = events[0]?.workflowExecutionStartedEventAttributes;
  const resultContext = toNexusContext(started?.propagatedNexusSerializationContext) ?? workflowContext;
  const updateContexts = new Map<unknown, SerializationContext | undefined>();

  function listEventParts(event: HistoryEvent): [message: unknown, context: SerializationContext][] {
    const attributes = Object.entries(event).find(([field]) => field.endsWith('EventAttributes'))?.[1] ?? {};
    const scheduled = events[Number(attributes.scheduledEventId) - 1] ?? event;
    const { activityTaskScheduledEventAttributes: activity } = scheduled;
    if (activity) return [[event, createActivityContext(activity.activityId, false)]];
    const nexusContext = toNexusContext(scheduled.nexusOperationScheduledEventAttributes);
    if (nexusContext) return [[event, nexusContext]];
    const marker = event.markerRecordedEventAttributes;
    if (marker) {
      // Core writes the other details of a marker itself, without the codecs.
      const data = decodePayloadValue(marker.details?.data?.payloads?.[0]) as { activity_id?: string } | undefined;
      return [
        [[marker.details?.result, marker.failure, event.userMetadata], createActivityContext(data?.activity_id, true)],
      ];
    }
    if (attributes === started) {
      // These two are results of the previous run.
      const { continuedFailure, lastCompletionResult, ...others } = attributes;
      return [
        [[continuedFailure, lastCompletionResult], resultContext],
        [[others, event.userMetadata], workflowContext],
      ];
    }
    if (event.workflowExecutionCompletedEventAttributes || event.workflowExecutionFailedEventAttributes)
      return [[event, resultContext]];
    const request = attributes.acceptedRequest ?? attributes.request;
    if (request)
      updateContexts.set(request.meta?.updateId, toNexusContext(request.propagatedNexusSerializationContext));
    if (event.workflowExecutionUpdateCompletedEventAttributes)
      return [[event, updateContexts.get(attributes.meta?.updateId) ?? workflowContext]];
    // The events of a child or an external workflow name it.
    const targetId = attributes.workflowExecution?.workflowId || attributes.workflowId;
    return [
      [
        event,
        targetId
          ? { type: 'workflow', namespace: attributes.namespace || namespace, workflowId: targetId }
          : workflowContext,
      ],
    ];
  }

  return events
    .flatMap(listEventParts)
    .map(([message, context]) => ({ payloads: [...iteratePayloads(message)], context }))
    .filter(({ payloads }) => payloads.length > 0);
}
