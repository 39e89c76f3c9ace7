import type { Step } from '../steps/step.js';

/** The request of a model call. Only `streamed` is known if the history does not record the input. */
export interface ModelRequest {
  readonly streamed: boolean;
  readonly model?: string | undefined;
  /** The last user message. */
  readonly prompt?: string | undefined;
  /** The ids of the tool calls whose results follow that message. */
  readonly answeredCallIds?: readonly string[] | undefined;
  /** The names of the tools that hand the run off to another agent. */
  readonly handoffs?: readonly string[] | undefined;
}

export interface ToolRequest {
  readonly id: string;
  readonly name: string;
  readonly arguments: unknown;
}

/** The reply to a model call. With no `calls`, it is the agent's final answer. */
export interface ModelReply {
  readonly calls: readonly ToolRequest[];
  readonly text: string;
}

/** An activity or local activity that a workflow has scheduled, with its decoded arguments. */
export interface ActivityCall {
  readonly activityType: string;
  readonly input: readonly unknown[];
}

/** The source of every decision in a generated result. */
export interface ResultChoices {
  /** An integer from 0 to `count - 1`. 0 is the simplest choice. */
  pick(count: number): number;
  /** A value with the shape of `schema`. It need not satisfy bounds, lengths or formats. */
  generateFromJsonSchema(schema: unknown): unknown;
}

export interface GeneratedResult {
  /** The activity's return value. */
  readonly value: unknown;
  /** What the result means, such as "calls lookUp and askExpert". */
  readonly label: string;
}

/** How one agent plugin appears in a history. Turns, steps and tool calls are derived through this interface. */
export interface AgentDialect {
  isModelCall(step: Step): boolean;
  parseRequest(step: Step): ModelRequest;
  /** `result` is the decoded result of a model call. Undefined if it has an unknown shape. */
  parseReply(result: unknown): ModelReply | undefined;
  /** What a path in a model call's input means, such as "the model" or "the instructions". */
  describeInputPath(path: string): string | undefined;
  /** A result that the plugin's activity could return for `call`. Undefined if the activity is not the plugin's. */
  generateResult(call: ActivityCall, choices: ResultChoices): GeneratedResult | undefined;
}
