// The response format of the OpenAI Agents SDK's `Model` interface, for scripted and generated replies.

export interface OpenaiResponse {
  readonly responseId: string;
  readonly usage: object;
  readonly output: readonly object[];
}

/** A response with the tool call items `calls`, or with the final answer `text` if there are none. */
export function createOpenaiResponse(id: string, calls: readonly object[], text: string): OpenaiResponse {
  const content = [{ type: 'output_text', text }];
  return {
    responseId: `response_${id}`,
    usage: {
      requests: 1,
      inputTokens: 0,
      outputTokens: 0,
      totalTokens: 0,
      inputTokensDetails: [],
      outputTokensDetails: [],
    },
    output: calls.length > 0 ? calls : [{ type: 'message', role: 'assistant', status: 'completed', content }],
  };
}

export function createFunctionCallItem(callId: string, name: string, argumentsJson: string): object {
  return { type: 'function_call', status: 'completed', callId, name, arguments: argumentsJson };
}

/** The events of a streamed call that produces `response`, with one delta for each word of `text`. */
export function createStreamEvents({ responseId, usage, output }: OpenaiResponse, text: string): object[] {
  return [
    { type: 'response_started' },
    ...(text.match(/\s*\S+/g) ?? []).map((delta) => ({ type: 'output_text_delta', delta })),
    { type: 'response_done', response: { id: responseId, usage, output } },
  ];
}
