import { EventType } from '../history/event-type.js';
import { formatEventTime, type History } from '../history/history.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { Step } from '../steps/step.js';
import type { AgentRun, AgentStep, ToolCall } from './agent-runs.js';
import type { AgentTranscript } from './agent-transcript.js';

interface TurnAttributes {
  /** The workflow id. */
  readonly sessionId: string;
  readonly runId: string;
  /** The time of the corresponding history event, in ISO 8601. */
  readonly timestamp: string;
  /** 1-based within the history. */
  readonly turn: number;
}

interface StepAttributes extends TurnAttributes {
  /** 1-based within the turn, or within the nested agent. */
  readonly step: number;
  /** For a nested agent, the id of the tool call that started it. */
  readonly parentCallId?: string;
  /** Absent if payload values are hidden, or the request is not recorded. */
  readonly model?: string;
}

interface ToolAttributes extends StepAttributes {
  readonly callId: string;
  /** Absent if the name occurs only in a payload and payload values are hidden. */
  readonly tool?: string;
  readonly kind: 'activity' | 'inline' | 'handoff' | 'agent';
}

/** `finished` is false for a span that failed, or is still in progress at the end of the history. */
type Span<Name extends string, Facts> =
  | (Facts & { readonly type: `${Name}.started` })
  | (Facts & { readonly type: `${Name}.ended`; readonly finished: boolean });

/** An event of an agent run. Events are derived from a history on each read, and never stored. */
export type AgentEvent = Span<'turn', TurnAttributes> | Span<'step', StepAttributes> | Span<'tool', ToolAttributes>;

interface SpanEnd {
  readonly eventId: number;
  readonly finished: boolean;
}

const SUCCESS_EVENT_TYPES = new Set<unknown>([
  EventType.ActivityTaskCompleted,
  EventType.ChildWorkflowExecutionCompleted,
  EventType.NexusOperationCompleted,
]);

/** The start and the end of each turn, step and tool call of a history, in the order of their times. */
export function deriveAgentEvents(
  history: History,
  { outcomes }: RecordedSteps,
  { runs, showValues }: AgentTranscript,
): AgentEvent[] {
  const { events, workflowId: sessionId, runId } = history;
  const completed = events.at(-1)?.eventType === EventType.WorkflowExecutionCompleted;
  const indexedEvents: { eventId: number; event: AgentEvent }[] = [];

  const emitSpan = (
    name: 'turn' | 'step' | 'tool',
    attributes: object,
    startEventId: number,
    emitChildren: () => SpanEnd,
  ): SpanEnd => {
    const emitEvent = (type: string, eventId: number, extraAttributes?: object): void => {
      const event = {
        type,
        sessionId,
        runId,
        timestamp: formatEventTime(events[eventId - 1]),
        ...attributes,
        ...extraAttributes,
      };
      indexedEvents.push({ eventId, event: event as AgentEvent });
    };
    emitEvent(`${name}.started`, startEventId);
    const { finished, eventId } = emitChildren();
    emitEvent(`${name}.ended`, Math.max(eventId, startEventId), { finished });
    return { finished, eventId: Math.max(eventId, startEventId) };
  };
  const getSpanEnd = ({ kind, eventId = 0 }: Step): SpanEnd => {
    if (kind === 'local-activity') return { eventId, finished: true };
    const outcome = outcomes.get(eventId);
    return {
      eventId: Number(outcome?.eventId ?? events.length),
      finished: SUCCESS_EVENT_TYPES.has(outcome?.eventType),
    };
  };

  const emitToolSpan = (tool: ToolCall, attributes: object, requestEventId: number): SpanEnd => {
    const { id, name, step, nested, handoff, answeredBy } = tool;
    const kind = handoff ? 'handoff' : nested ? 'agent' : step ? 'activity' : 'inline';
    const toolAttributes = { ...attributes, callId: id, ...((step || showValues) && { tool: name }), kind };
    return emitSpan('tool', toolAttributes, step?.eventId ?? requestEventId, () => {
      if (nested) return emitRunSpans(nested);
      if (step) return getSpanEnd(step);
      // An inline tool leaves no event. It is done once a model has its result, or the workflow has completed.
      return { eventId: answeredBy?.call.task ?? events.length, finished: Boolean(answeredBy) || completed };
    });
  };
  const emitStepSpan = ({ run, number, call, request, reply, tools }: AgentStep): SpanEnd => {
    const attributes = {
      turn: run.turn,
      step: number,
      ...(run.parent && { parentCallId: run.parent.id }),
      ...(showValues && request.model && { model: request.model }),
    };
    return emitSpan('step', attributes, call.eventId ?? 0, () => {
      const answered = getSpanEnd(call);
      const ends = tools.map((tool) => ({ ...emitToolSpan(tool, attributes, answered.eventId), tool }));
      return {
        eventId: Math.max(answered.eventId, ...ends.map(({ eventId }) => eventId)),
        // A failed tool call does not fail the step if the model received the error.
        finished: Boolean(reply) && ends.every(({ finished, tool }) => finished || tool.answeredBy),
      };
    });
  };
  const emitRunSpans = ({ steps }: AgentRun): SpanEnd => {
    const { eventId, finished } = steps.map(emitStepSpan).at(-1) as SpanEnd;
    // An agent can be configured to stop at a tool's result.
    const isRunFinished = steps.at(-1)?.tools.length === 0 || completed;
    return finished && !isRunFinished ? { eventId: events.length, finished: false } : { eventId, finished };
  };

  for (const run of runs.filter(({ parent }) => !parent))
    emitSpan('turn', { turn: run.turn }, run.steps[0]?.call.eventId ?? 0, () => emitRunSpans(run));
  return indexedEvents.sort((a, b) => a.eventId - b.eventId).map(({ event }) => event);
}
