import { hash } from 'node:crypto';
import type { GeneratedResult, ResultChoices } from './dialect-types.js';
import { applyConstraints } from './schema-constraints.js';

export interface OfferedTool {
  readonly name: string;
  /** The JSON Schema of its arguments. */
  readonly schema: unknown;
}

/** What a model request allows the model to do. */
export interface ReplyOptions<Tool extends OfferedTool> {
  readonly tools: readonly Tool[];
  readonly handoffs: readonly Tool[];
  /** `auto`, `none`, `required`, or the name of the tool that must be called. */
  readonly toolChoice: string;
  readonly allowsParallelCalls: boolean;
  /** The JSON Schema of the final answer. Undefined for plain text. */
  readonly outputSchema: unknown;
  /** The conversation so far. Call ids are derived from it, so that they are unique within a run. */
  readonly conversation: unknown;
  /** The number of tool results since the last user message. */
  readonly toolResultCount: number;
}

export interface GeneratedReply<Tool extends OfferedTool> {
  readonly id: string;
  /** `arguments` is JSON text. */
  readonly calls: readonly { readonly id: string; readonly tool: Tool; readonly arguments: string }[];
  /** The final answer, if there are no `calls`. */
  readonly text: string;
  readonly label: string;
}

type ReplyType = 'answer' | 'call' | 'distinct-calls' | 'repeated-call' | 'handoff';

const MAX_PARALLEL_CALL_COUNT = 4;

/** The tool that a generated MCP server lists. The real server's tools are not known without connecting to it. */
export const MCP_TOOL = {
  name: 'mcp_tool',
  description: 'A tool of an MCP server.',
  schema: { type: 'object', properties: {}, required: [], additionalProperties: false },
};

/** Chooses a final answer, tool calls or a handoff. Choice 0 is the final answer, so the simplest agent run ends. */
export function generateReply<Tool extends OfferedTool>(
  options: ReplyOptions<Tool>,
  choices: ResultChoices,
): GeneratedReply<Tool> {
  const { toolChoice, allowsParallelCalls } = options;
  const isAllowed = ({ name }: Tool): boolean => ['auto', 'required', name].includes(toolChoice);
  const [tools, handoffs] = [options.tools.filter(isAllowed), options.handoffs.filter(isAllowed)];
  const canAnswer = toolChoice === 'auto' || tools.length + handoffs.length === 0;

  const types: ReplyType[] = canAnswer ? ['answer'] : [];
  if (tools.length > 0) types.push('call');
  if (handoffs.length > 0) types.push('handoff');
  if (allowsParallelCalls && tools.length > 1) types.push('distinct-calls');
  if (allowsParallelCalls && tools.length > 0) types.push('repeated-call');
  // Each tool result makes the final answer more likely, which keeps random runs short.
  if (canAnswer && types.length > 1) types.push(...Array<ReplyType>(options.toolResultCount).fill('answer'));
  const type = pickElement(types, choices);

  const id = hash('sha256', JSON.stringify(options.conversation) ?? '').slice(0, 8);
  if (type === 'answer')
    return { id, calls: [], text: generateAnswer(options.outputSchema, choices), label: 'answers' };
  const calledTools = pickTools(type, type === 'handoff' ? handoffs : tools, choices);
  const names = new Intl.ListFormat('en-GB').format(calledTools.map(({ name }) => name));
  return {
    id,
    calls: calledTools.map((tool, index) => ({
      id: `call_${id}_${index}`,
      tool,
      arguments: JSON.stringify(tool.schema ? (generateValue(tool.schema, choices) ?? {}) : {}),
    })),
    text: '',
    label: `${type === 'handoff' ? 'hands off by' : 'calls'} ${names}`,
  };
}

/** The `content` of an MCP tool result. */
export function generateMcpContent(choices: ResultChoices): GeneratedResult {
  return { value: [{ type: 'text', text: generateAnswer(undefined, choices) }], label: 'returns text' };
}

export function generateValue(schema: unknown, choices: ResultChoices): unknown {
  return applyConstraints(choices.generateFromJsonSchema(schema), schema);
}

function generateAnswer(outputSchema: unknown, choices: ResultChoices): string {
  if (outputSchema !== undefined) return JSON.stringify(generateValue(outputSchema, choices) ?? null);
  // An agent does not accept empty text as its final answer.
  return String(choices.generateFromJsonSchema({ type: 'string' }) || 'answer');
}

function pickTools<Tool>(type: ReplyType, tools: readonly Tool[], choices: ResultChoices): Tool[] {
  if (type !== 'distinct-calls') return Array<Tool>(type === 'repeated-call' ? 2 : 1).fill(pickElement(tools, choices));
  const remaining = [...tools];
  const count = 2 + pickIndex(Math.min(tools.length, MAX_PARALLEL_CALL_COUNT) - 1, choices);
  return Array.from({ length: count }, () => remaining.splice(pickIndex(remaining.length, choices), 1)[0] as Tool);
}

function pickElement<Element>(elements: readonly Element[], choices: ResultChoices): Element {
  return elements[pickIndex(elements.length, choices)] as Element;
}

function pickIndex(count: number, choices: ResultChoices): number {
  return count > 1 ? choices.pick(count) : 0;
}
