import { decodePayloadValue } from '../history/payload.js';
import { isNamedCall, type Step } from '../steps/step.js';
import type { AgentDialect, ModelReply, ModelRequest, ToolRequest } from './dialect-types.js';

/** One run of an agent, through its handoffs to its final answer: a turn, or a nested agent inside one. */
export interface AgentRun {
  readonly turn: number;
  /** The call that started a nested agent. */
  readonly parent?: ToolCall | undefined;
  readonly steps: AgentStep[];
}

/** One model call, and the tool calls that the model asked for. */
export interface AgentStep {
  readonly run: AgentRun;
  /** Counts from 1 within its run. */
  readonly number: number;
  readonly call: Step;
  readonly request: ModelRequest;
  readonly reply: ModelReply | undefined;
  readonly tools: ToolCall[];
}

export interface ToolCall extends ToolRequest {
  readonly owner: AgentStep;
  readonly handoff: boolean;
  /** The activity, child or operation of the tool's name. An inline tool has none. */
  step?: Step;
  nested?: AgentRun;
  /** The model call whose request contains its result. */
  answeredBy?: AgentStep;
}

/** The result of a model call. `eventId` is the event that delivered it to the workflow. */
export type ModelResultLookup = (call: Step) => { readonly eventId: number; readonly value: unknown } | undefined;

/** The agent runs in `steps`, in the order in which they started. */
export function groupAgentRuns(
  dialect: AgentDialect,
  steps: readonly Step[],
  getResult: ModelResultLookup,
): AgentRun[] {
  const runs: AgentRun[] = [];
  /** Tool calls whose result is not yet in a model request, each with the id of the event that delivered the call. */
  const unansweredToolCalls = new Map<ToolCall, number>();
  let turnCount = 0;

  for (const step of steps) {
    if (!isNamedCall(step)) continue;
    const pendingToolCalls = [...unansweredToolCalls].flatMap(([tool, eventId]) => (eventId <= step.task ? tool : []));
    if (!dialect.isModelCall(step)) {
      const tool = findToolCallForStep(step, pendingToolCalls);
      if (tool) tool.step = step;
      continue;
    }

    const request = dialect.parseRequest(step);
    let run = findContinuedRun(request, pendingToolCalls);
    if (!run) {
      const parent = pendingToolCalls.find(
        (tool) => isUnclaimed(tool) && isPromptDerivedFrom(request.prompt, tool.arguments),
      );
      run = { turn: parent?.owner.run.turn ?? ++turnCount, parent, steps: [] };
      if (parent) parent.nested = run;
      runs.push(run);
    }
    const result = getResult(step);
    const reply = result && dialect.parseReply(result.value);
    const next: AgentStep = { run, number: run.steps.length + 1, call: step, request, reply, tools: [] };
    for (const tool of run.steps.at(-1)?.tools ?? []) {
      tool.answeredBy = next;
      unansweredToolCalls.delete(tool);
    }
    run.steps.push(next);
    for (const call of reply?.calls ?? []) {
      const tool = { ...call, owner: next, handoff: request.handoffs?.includes(call.name) ?? false };
      next.tools.push(tool);
      unansweredToolCalls.set(tool, result?.eventId ?? 0);
    }
  }
  return runs;
}

function isUnclaimed({ step, nested, handoff }: ToolCall): boolean {
  return !step && !nested && !handoff;
}

function findToolCallForStep(step: Step, pendingToolCalls: readonly ToolCall[]): ToolCall | undefined {
  const named = pendingToolCalls.filter((tool) => isUnclaimed(tool) && tool.name === step.name);
  const input = named.length > 1 && JSON.stringify(decodePayloadValue(step.payloads['input[]']?.[0]));
  return named.find((tool) => JSON.stringify(tool.arguments) === input) ?? named[0];
}

function findContinuedRun(
  { answeredCallIds, prompt }: ModelRequest,
  pendingToolCalls: readonly ToolCall[],
): AgentRun | undefined {
  // A local activity's input is not recorded.
  if (!answeredCallIds) return pendingToolCalls.at(-1)?.owner.run;
  const answered = pendingToolCalls.filter(({ id }) => answeredCallIds.includes(id));
  // A handoff's input filter may remove the tool calls from the conversation.
  const candidates = answered.length > 0 ? answered : pendingToolCalls.filter(({ handoff }) => handoff);
  // Scripted models give concurrent runs the same call ids.
  return (candidates.findLast(({ owner }) => owner.request.prompt === prompt) ?? candidates.at(-1))?.owner.run;
}

/** Whether `prompt` is derived from the arguments `args` of a tool call. */
function isPromptDerivedFrom(prompt: string | undefined, args: unknown): boolean {
  const values = typeof args === 'object' && args !== null ? Object.values(args) : [args];
  return (
    prompt === JSON.stringify(args) ||
    values.some((value) => typeof value === 'string' && (value ? prompt?.includes(value) : prompt === ''))
  );
}
