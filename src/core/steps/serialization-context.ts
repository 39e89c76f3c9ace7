import type { SerializationContext } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import type { HistoryEvent } from '../history/history.js';
import type { Step } from './step.js';

/** What a run's serialization contexts are derived from. */
export interface WorkflowIdentity {
  readonly namespace: string;
  readonly workflowId: string;
  readonly events: readonly HistoryEvent[];
}

/** Returns the context that the SDK passed to the codecs when it encoded the payloads of a recorded `step`. */
export function getStepContext(step: Step, { namespace, workflowId, events }: WorkflowIdentity): SerializationContext {
  const workflowContext = { type: 'workflow', namespace, workflowId } as const;
  switch (step.kind) {
    case 'activity':
    case 'local-activity':
      return { type: 'activity', namespace, workflowId, activityId: step.id, isLocal: step.kind !== 'activity' };
    case 'child':
    case 'signal': {
      const event = events[Number(step.eventId) - 1];
      const target =
        event?.startChildWorkflowExecutionInitiatedEventAttributes ??
        event?.signalExternalWorkflowExecutionInitiatedEventAttributes;
      return { type: 'workflow', namespace: target?.namespace || namespace, workflowId: step.id };
    }
    case 'nexus':
      return toNexusContext(step.options as object) ?? workflowContext;
    // The outcome of a run or an update that a Nexus operation started is encoded for that operation's caller.
    case 'complete':
    case 'fail': {
      const start = events[0]?.workflowExecutionStartedEventAttributes;
      return toNexusContext(start?.propagatedNexusSerializationContext) ?? workflowContext;
    }
    case 'update-completed': {
      const completion = events[Number(step.eventId) - 1]?.workflowExecutionUpdateCompletedEventAttributes;
      const acceptance =
        events[Number(completion?.acceptedEventId) - 1]?.workflowExecutionUpdateAcceptedEventAttributes;
      return toNexusContext(acceptance?.acceptedRequest?.propagatedNexusSerializationContext) ?? workflowContext;
    }
    default:
      return workflowContext;
  }
}

/** Converts the `propagatedNexusSerializationContext` of a start event or of an update request. */
export function toNexusContext(
  context: temporal.api.nexus.v1.IPropagatedSerializationContext | null | undefined,
): SerializationContext | undefined {
  if (!context) return undefined;
  const { endpoint, service, operation } = context;
  return { type: 'nexus', endpoint: endpoint ?? '', service: service ?? '', operation: operation ?? '' };
}
