import { describe, expect, test } from 'vitest';
import { aiSdkDialect } from '../../../src/core/agents/ai-sdk.js';
import { generateActivityResult } from '../../../src/core/agents/dialect.js';
import { openaiAgentsDialect } from '../../../src/core/agents/openai-agents.js';

/** Every result that some sequence of choices generates. A schema's value is its `const`, or ''. */
function listResults(activityType, input) {
  const results = [];
  const pending = [[]];
  for (const prefix of pending) {
    const picks = [];
    const pick = (count) => {
      if (picks.length >= prefix.length) {
        for (let choice = 1; choice < count; choice++) pending.push([...picks, choice]);
      }
      picks.push(prefix[picks.length] ?? 0);
      return picks.at(-1);
    };
    const choices = { pick, generateFromJsonSchema: (schema) => schema.const ?? '' };
    results.push(generateActivityResult({ activityType, input: [input] }, choices));
  }
  return results;
}

const listLabels = (results) => [...new Set(results.map(({ label }) => label))].sort();
const OUTPUT_SCHEMA = { const: { outlook: 'rain' } };
const createSchema = (name) => ({ const: { for: name } });

function createOpenaiInput({ tools = [], toolChoice, outputSchema, ...request }) {
  return {
    modelName: 'small',
    request: {
      input: 'Hi',
      tools: tools.map((name) => ({ type: 'function', name, parameters: createSchema(name) })),
      modelSettings: { toolChoice },
      outputType: outputSchema ? { type: 'json_schema', schema: outputSchema } : 'text',
      ...request,
    },
  };
}

function createAiSdkInput({ tools = [], toolChoice = 'auto', outputSchema }) {
  return {
    modelId: 'small',
    options: {
      prompt: [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }],
      tools: tools.map((name) => ({ type: 'function', name, inputSchema: createSchema(name) })),
      toolChoice: tools.includes(toolChoice) ? { type: 'tool', toolName: toolChoice } : { type: toolChoice },
      responseFormat: outputSchema && { type: 'json', schema: outputSchema },
    },
  };
}

describe.each([
  ['invokeModelActivity', createOpenaiInput, openaiAgentsDialect],
  ['invokeModelStreamActivity', createOpenaiInput, openaiAgentsDialect],
  ['invokeModel', createAiSdkInput, aiSdkDialect],
  ['invokeModelStreaming', createAiSdkInput, aiSdkDialect],
])('%s', (activityType, createInput, dialect) => {
  const generate = (request) => listResults(activityType, createInput(request));

  test.each([
    [undefined, ['answers', 'calls a', 'calls a and a', 'calls a and b', 'calls b', 'calls b and a', 'calls b and b']],
    ['none', ['answers']],
    ['b', ['calls b', 'calls b and b']],
    ['required', ['calls a', 'calls a and a', 'calls a and b', 'calls b', 'calls b and a', 'calls b and b']],
  ])('with the tool choice %s', (toolChoice, labels) => {
    expect(listLabels(generate({ tools: ['a', 'b'], toolChoice }))).toEqual(labels);
  });

  test('the simplest result is a final answer that is not empty and fits the output type', () => {
    const parseFirst = (request) => dialect.parseReply(generate({ tools: ['a'], ...request })[0].value);
    expect(parseFirst({})).toEqual({ calls: [], text: 'answer' });
    expect(parseFirst({ outputSchema: OUTPUT_SCHEMA })).toEqual({ calls: [], text: '{"outlook":"rain"}' });
  });

  test("each call has its own id, and arguments from its tool's schema", () => {
    const { value } = generate({ tools: ['a', 'b', 'c'] }).find(({ label }) => label === 'calls c, a and b');
    const { calls } = dialect.parseReply(value);
    expect(calls).toMatchObject(['c', 'a', 'b'].map((name) => ({ name, arguments: { for: name } })));
    expect(new Set(calls.map(({ id }) => id)).size).toBe(3);
  });
});

test.each([
  ['a handoff', { handoffs: [{ toolName: 'transfer_to_Billing' }] }, ['answers', 'hands off by transfer_to_Billing']],
  [
    'no parallel calls',
    { tools: ['a', 'b'], modelSettings: { parallelToolCalls: false } },
    ['answers', 'calls a', 'calls b'],
  ],
])('OpenAI Agents with %s', (_, request, labels) => {
  expect(listLabels(listResults('invokeModelActivity', createOpenaiInput(request)))).toEqual(labels);
});

test('a hosted MCP server reaches the workflow only to ask for approval', () => {
  const generate = (approval) => {
    const providerData = { type: 'mcp', server_label: 'files', require_approval: approval };
    return listResults('invokeModelActivity', { request: { tools: [{ type: 'hosted_tool', providerData }] } });
  };
  expect(listLabels(generate('never'))).toEqual(['answers']);
  expect(generate({ always: { tool_names: ['erase'] } })[1].value.output).toMatchObject([
    { name: 'mcp_approval_request', providerData: { name: 'erase', server_label: 'files' } },
  ]);
});

test.each([
  ['charge', { request: {} }],
  ['invokeModel', { modelId: 'a', body: 'b' }],
  ['invokeModelActivity', null],
])('%s with the input %j is not a plugin activity', (activityType, input) => {
  expect(listResults(activityType, input)).toEqual([undefined]);
});
