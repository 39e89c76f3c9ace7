import { decodePayloadValue, tryParseJson } from '../history/payload.js';
import type { AgentDialect, GeneratedResult, ResultChoices, ToolRequest } from './dialect-types.js';
import { asRecord, asRecordArray, asString, getMessageText, type JsonRecord, splitConversation } from './messages.js';
import { createFunctionCallItem, createOpenaiResponse, createStreamEvents } from './openai-response.js';
import { generateMcpContent, generateReply, MCP_TOOL, type OfferedTool } from './reply-generator.js';

const MODEL_ACTIVITY_TYPE = 'invokeModelActivity';
const STREAMING_MODEL_ACTIVITY_TYPE = 'invokeModelStreamActivity';
const MCP_ACTIVITY_TYPE = /-(?:stateless|stateful)-(list-tools|call-tool)$/;

const INPUT_PATH_DESCRIPTIONS: readonly (readonly [RegExp, string])[] = [
  [/^input\[0\]\.modelName$/, 'the model'],
  [/^input\[0\]\.request\.(systemInstructions|prompt)/, 'the instructions'],
  [/^input\[0\]\.request\.modelSettings/, 'the model settings'],
  [/^input\[0\]\.request\.tools/, 'the tools'],
  [/^input\[0\]\.request\.handoffs/, 'the handoffs'],
  [/^input\[0\]\.request\.outputType/, 'the output type'],
  [/^input\[0\]\.request\.input/, 'the conversation'],
];

interface OpenaiTool extends OfferedTool {
  createCallItem(callId: string, argumentsJson: string): object;
}

/** `@temporalio/openai-agents`. */
export const openaiAgentsDialect: AgentDialect = {
  isModelCall: ({ kind, name }) =>
    (name === MODEL_ACTIVITY_TYPE || name === STREAMING_MODEL_ACTIVITY_TYPE) &&
    (kind === 'activity' || kind === 'local-activity'),

  parseRequest({ name, payloads }) {
    const streamed = name === STREAMING_MODEL_ACTIVITY_TYPE;
    const { modelName, request } = asRecord(decodePayloadValue(payloads['input[]']?.[0]));
    if (!request) return { streamed };
    const { input, handoffs } = asRecord(request);
    const { prompt, laterItems } = splitConversation(input);
    return {
      streamed,
      model: asString(modelName),
      prompt,
      answeredCallIds: laterItems.filter(isToolResult).flatMap(({ callId }) => asString(callId) ?? []),
      handoffs: asRecordArray(handoffs).flatMap(({ toolName }) => asString(toolName) ?? []),
    };
  },

  parseReply(result) {
    const response = Array.isArray(result)
      ? asRecordArray(result).findLast(({ type }) => type === 'response_done')?.response
      : result;
    if (!Array.isArray(asRecord(response).output)) return undefined;
    const output = asRecordArray(asRecord(response).output);
    const calls = output
      .filter(({ type, callId }) => asString(type)?.endsWith('_call') && asString(callId))
      .map(
        (item): ToolRequest => ({
          id: String(item.callId),
          name: asString(item.name) ?? String(item.type),
          arguments: tryParseJson(item.arguments) ?? item.arguments,
        }),
      );
    return { calls, text: getMessageText(output.findLast(({ type }) => type === 'message')) };
  },

  describeInputPath: (path) => INPUT_PATH_DESCRIPTIONS.find(([pattern]) => pattern.test(path))?.[1],

  generateResult({ activityType, input }, choices) {
    if (activityType === MODEL_ACTIVITY_TYPE || activityType === STREAMING_MODEL_ACTIVITY_TYPE) {
      const { request } = asRecord(input[0]);
      return request
        ? generateModelResult(asRecord(request), activityType !== MODEL_ACTIVITY_TYPE, choices)
        : undefined;
    }
    const operation = MCP_ACTIVITY_TYPE.exec(activityType)?.[1];
    if (operation !== 'list-tools') return operation ? generateMcpContent(choices) : undefined;
    // The agents SDK rejects two MCP tools with the same name, so each server's tool gets its own.
    const name = `${activityType.replace(MCP_ACTIVITY_TYPE, '').replace(/\W/g, '_')}_${MCP_TOOL.name}`;
    return {
      value: [{ name, description: MCP_TOOL.description, inputSchema: MCP_TOOL.schema }],
      label: `lists ${name}`,
    };
  },
};

function isToolResult({ type }: JsonRecord): boolean {
  return /_(result|output)$/.test(asString(type) ?? '');
}

function generateModelResult(request: JsonRecord, isStreamed: boolean, choices: ResultChoices): GeneratedResult {
  const { toolChoice, parallelToolCalls } = asRecord(request.modelSettings);
  const { id, calls, text, label } = generateReply(
    {
      tools: asRecordArray(request.tools).flatMap(parseTool),
      handoffs: asRecordArray(request.handoffs).flatMap(({ toolName, inputJsonSchema }) =>
        parseTool({ type: 'function', name: toolName, parameters: inputJsonSchema }),
      ),
      toolChoice: asString(toolChoice) ?? 'auto',
      allowsParallelCalls: parallelToolCalls !== false,
      outputSchema: asRecord(request.outputType).schema,
      conversation: request.input,
      toolResultCount: splitConversation(request.input).laterItems.filter(isToolResult).length,
    },
    choices,
  );
  const items = calls.map((call) => call.tool.createCallItem(call.id, call.arguments));
  const response = createOpenaiResponse(id, items, text);
  return { value: isStreamed ? createStreamEvents(response, text) : response, label };
}

/**
 * The tools whose calls reach workflow code. A request does not say whether a function tool needs approval: calling
 * it is what triggers that. A hosted MCP server runs its own tools, and reaches the workflow only to ask for approval.
 */
function parseTool({ type, name, namespace, parameters, deferLoading, providerData }: JsonRecord): OpenaiTool[] {
  // A model can call a deferred tool only after a tool search has loaded it.
  if (type === 'function' && typeof name === 'string' && !deferLoading) {
    const createCallItem = (callId: string, argumentsJson: string): object => ({
      ...createFunctionCallItem(callId, name, argumentsJson),
      ...(typeof namespace === 'string' && { namespace }),
    });
    return [{ name, schema: parameters, createCallItem }];
  }

  const server = asRecord(providerData);
  if (type !== 'hosted_tool' || server.type !== 'mcp' || (server.require_approval ?? 'never') === 'never') return [];
  const { tool_names: toolNames } = asRecord(asRecord(server.require_approval).always);
  const toolName = (Array.isArray(toolNames) && asString(toolNames[0])) || MCP_TOOL.name;
  const createCallItem = (id: string, argumentsJson: string): object => ({
    type: 'hosted_tool_call',
    id,
    name: 'mcp_approval_request',
    status: 'completed',
    providerData: {
      type: 'mcp_approval_request',
      id,
      name: toolName,
      arguments: argumentsJson,
      server_label: server.server_label,
    },
  });
  return [{ name: toolName, schema: undefined, createCallItem }];
}
