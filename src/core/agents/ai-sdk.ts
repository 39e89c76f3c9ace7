import { decodePayloadValue, OpaquePayload, tryParseJson } from '../history/payload.js';
import type { AgentDialect, GeneratedResult, ResultChoices, ToolRequest } from './dialect-types.js';
import { asRecord, asRecordArray, asString, getMessageText, type JsonRecord, splitConversation } from './messages.js';
import { generateMcpContent, generateReply, generateValue, MCP_TOOL } from './reply-generator.js';

const MODEL_ACTIVITY_TYPE = 'invokeModel';
const STREAMING_MODEL_ACTIVITY_TYPE = 'invokeModelStreaming';
const EMBEDDING_ACTIVITY_TYPE = 'invokeEmbeddingModel';
const EMBEDDING_SCHEMA = {
  type: 'array',
  items: { type: 'number', minimum: -1, maximum: 1 },
  minItems: 3,
  maxItems: 3,
};

const INPUT_PATH_DESCRIPTIONS: readonly (readonly [RegExp, string])[] = [
  [/^input\[0\]\.modelId$/, 'the model'],
  [/^input\[0\]\.options\.prompt/, 'the prompt'],
  [/^input\[0\]\.options\.tools/, 'the tools'],
  [/^input\[0\]\.options\.responseFormat/, 'the output type'],
  [/^input\[0\]\.options\./, 'the model settings'],
];

/** `@temporalio/ai-sdk`, the plugin for the Vercel AI SDK. It has no handoffs. */
export const aiSdkDialect: AgentDialect = {
  isModelCall({ kind, name, payloads }) {
    if (kind !== 'activity' || !isModelActivityType(name)) return false;
    // Applications have their own activities named `invokeModel`, so the input decides wherever it can be decoded.
    const input = decodePayloadValue(payloads['input[]']?.[0]);
    return input instanceof OpaquePayload || getCallOptions(input) !== undefined;
  },

  parseRequest({ name, payloads }) {
    const streamed = name === STREAMING_MODEL_ACTIVITY_TYPE;
    const input = decodePayloadValue(payloads['input[]']?.[0]);
    const options = getCallOptions(input);
    if (!options) return { streamed };
    return {
      streamed,
      model: asString(asRecord(input).modelId),
      prompt: splitConversation(options.prompt).prompt,
      answeredCallIds: listToolResults(options).flatMap(({ toolCallId }) => asString(toolCallId) ?? []),
    };
  },

  parseReply(result) {
    const { content } = asRecord(result);
    if (!Array.isArray(content)) return undefined;
    const calls = asRecordArray(content)
      .filter(({ type, providerExecuted }) => type === 'tool-call' && !providerExecuted)
      .map(
        ({ toolCallId, toolName, input }): ToolRequest => ({
          id: asString(toolCallId) ?? '',
          name: asString(toolName) ?? '',
          arguments: tryParseJson(input) ?? input,
        }),
      );
    return { calls, text: getMessageText(result) };
  },

  describeInputPath: (path) => INPUT_PATH_DESCRIPTIONS.find(([pattern]) => pattern.test(path))?.[1],

  generateResult({ activityType, input: [input] }, choices) {
    const options = isModelActivityType(activityType) && getCallOptions(input);
    if (options) return generateModelResult(options, choices);

    const { modelId, values } = asRecord(input);
    if (activityType === EMBEDDING_ACTIVITY_TYPE && asString(modelId) && Array.isArray(values)) {
      const embeddings = values.map(() => generateValue(EMBEDDING_SCHEMA, choices));
      return { value: { embeddings, usage: { tokens: 0 }, warnings: [] }, label: 'returns embeddings' };
    }
    if (activityType.endsWith('-listTools')) {
      const { name, description, schema } = MCP_TOOL;
      return { value: { [name]: { description, inputSchema: { jsonSchema: schema } } }, label: `lists ${name}` };
    }
    if (!activityType.endsWith('-callTool')) return undefined;
    const { value: content, label } = generateMcpContent(choices);
    return { value: { content, isError: false }, label };
  },
};

function isModelActivityType(activityType: string): boolean {
  return activityType === MODEL_ACTIVITY_TYPE || activityType === STREAMING_MODEL_ACTIVITY_TYPE;
}

/** The AI SDK's call options, if `input` is the argument of the plugin's model activity. */
function getCallOptions(input: unknown): JsonRecord | undefined {
  const { modelId, options } = asRecord(input);
  return typeof modelId === 'string' && Array.isArray(asRecord(options).prompt) ? asRecord(options) : undefined;
}

/** The tool results that follow the last user message. */
function listToolResults({ prompt }: JsonRecord): JsonRecord[] {
  const parts = splitConversation(prompt).laterItems.flatMap(({ content }) => asRecordArray(content));
  return parts.filter(({ type }) => type === 'tool-result');
}

/** The streaming activity also returns one accumulated result, which the workflow side turns into a stream. */
function generateModelResult(options: JsonRecord, choices: ResultChoices): GeneratedResult {
  const toolChoice = asRecord(options.toolChoice);
  const responseFormat = asRecord(options.responseFormat);
  const { calls, text, label } = generateReply(
    {
      tools: asRecordArray(options.tools).flatMap(({ type, name, inputSchema }) =>
        type === 'function' && typeof name === 'string' ? { name, schema: inputSchema } : [],
      ),
      handoffs: [],
      toolChoice: asString(toolChoice.toolName) ?? asString(toolChoice.type) ?? 'auto',
      allowsParallelCalls: true,
      outputSchema: responseFormat.type === 'json' ? (responseFormat.schema ?? { type: 'object' }) : undefined,
      conversation: options.prompt,
      toolResultCount: listToolResults(options).length,
    },
    choices,
  );
  const toolCalls = calls.map((call) => ({
    type: 'tool-call',
    toolCallId: call.id,
    toolName: call.tool.name,
    input: call.arguments,
  }));
  const finishReason = calls.length > 0 ? 'tool-calls' : 'stop';
  const content = calls.length > 0 ? toolCalls : [{ type: 'text', text }];
  const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };
  return { value: { content, finishReason: { unified: finishReason, raw: finishReason }, usage, warnings: [] }, label };
}
