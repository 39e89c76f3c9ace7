import { EventType, type EventTypeName } from '../../core/history/event-type.js';

/** A field by which an event refers to an earlier event, and the type that the earlier event must have. */
export interface EventReference {
  readonly field: string;
  readonly target: EventTypeName;
}

/** Core finds an event's state machine by these fields, and reports nondeterminism when one is dangling. */
const RULES: readonly [answers: RegExp, field: string, target: EventTypeName][] = [
  [/^WorkflowTask/, 'scheduledEventId', 'WorkflowTaskScheduled'],
  [/^ActivityTask/, 'scheduledEventId', 'ActivityTaskScheduled'],
  [/^NexusOperation/, 'scheduledEventId', 'NexusOperationScheduled'],
  [/^Timer/, 'startedEventId', 'TimerStarted'],
  [/ChildWorkflow/, 'initiatedEventId', 'StartChildWorkflowExecutionInitiated'],
  [/^SignalExternal|^External.*Signaled/, 'initiatedEventId', 'SignalExternalWorkflowExecutionInitiated'],
  [/^RequestCancelExternal|^External.*Cancel/, 'initiatedEventId', 'RequestCancelExternalWorkflowExecutionInitiated'],
];

/** By event type. */
export const EVENT_REFERENCES = new Map<unknown, EventReference>();
for (const [name, type] of Object.entries(EventType)) {
  const rule = RULES.find(([eventTypePattern, , target]) => name !== target && eventTypePattern.test(name));
  if (rule) EVENT_REFERENCES.set(type, { field: rule[1], target: rule[2] });
}
