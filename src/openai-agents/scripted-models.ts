import { hash } from 'node:crypto';
import { splitConversation } from '../core/agents/messages.js';
import {
  createFunctionCallItem,
  createOpenaiResponse,
  createStreamEvents,
  type OpenaiResponse,
} from '../core/agents/openai-response.js';

/** The request that a scripted reply function receives. */
export interface ModelCall {
  readonly model: string;
  readonly instructions: string;
  /** The last user message. */
  readonly prompt: string;
  /** The outputs of the tools that this agent has called since that message, oldest first. */
  readonly toolOutputs: readonly string[];
}

type ScriptedAction = { readonly tool: string; readonly args?: unknown } | { readonly handoff: string };

/** A final answer, one or several calls, or a failure that is not retried. `handoff` names an agent. */
export type Reply = string | ScriptedAction | readonly ScriptedAction[] | { readonly fails: string };

/** Maps a substring of each agent's instructions to its replies within one turn, in order. */
export type Script = Readonly<Record<string, readonly (Reply | ((call: ModelCall) => Reply))[]>>;

/** A scripted failure, or a call that the script does not cover. A retry would fail in the same way. */
export class ScriptedFailure extends Error {}

interface ScriptedModelRequest {
  readonly systemInstructions?: string | undefined;
  readonly input: unknown;
  readonly handoffs: readonly { readonly toolName: string }[];
}

/** The agents SDK's `ModelProvider`, declared here so that this module does not depend on that package. */
// biome-ignore lint/suspicious/noExplicitAny: assignable to the `Model` of every version
type ModelProvider = { getModel(name?: string): any };

/** A call id contains its step number, so the model is stateless: any worker can run the next step, or retry one. */
const CALL_ID = /^call_(\d+|handoff)_/;

/** A model provider that follows a script, for recording and rehearsal. It needs no key and no network. */
export function scriptedModels(script: Script): ModelProvider {
  return {
    getModel: (model = '') => ({
      getResponse: async (request: ScriptedModelRequest) => createResponse(script, model, request).response,
      async *getStreamedResponse(request: ScriptedModelRequest) {
        const { response, text } = createResponse(script, model, request);
        yield* createStreamEvents(response, text);
      },
    }),
  };
}

function createResponse(
  script: Script,
  model: string,
  request: ScriptedModelRequest,
): { response: OpenaiResponse; text: string } {
  const instructions = request.systemInstructions ?? '';
  const { prompt = '', laterItems } = splitConversation(request.input);
  const results = laterItems.filter(({ type }) => type === 'function_call_result');
  const getStepKey = ({ callId }: (typeof results)[number]): string | undefined => CALL_ID.exec(String(callId))?.[1];
  const currentAgentResults = results.slice(results.findLastIndex((result) => getStepKey(result) === 'handoff') + 1);
  const step = new Set(currentAgentResults.map(getStepKey)).size;

  const [key] = Object.keys(script)
    .filter((part) => instructions.includes(part))
    .sort((a, b) => b.length - a.length);
  if (key === undefined)
    throw new ScriptedFailure(`No key of the script is part of the instructions "${instructions}".`);
  const entry = script[key]?.[step];
  if (entry === undefined) throw new ScriptedFailure(`The script has no reply ${step + 1} for "${key}".`);
  const toolOutputs = currentAgentResults.map(({ output }) => String(Object(output).text ?? output));
  const reply = typeof entry === 'function' ? entry({ model, instructions, prompt, toolOutputs }) : entry;
  if (typeof reply === 'object' && 'fails' in reply) throw new ScriptedFailure(reply.fails);

  const id = hash('sha256', JSON.stringify([key, request.input])).slice(0, 8);
  if (typeof reply === 'string') return { response: createOpenaiResponse(id, [], reply), text: reply };
  const calls = [reply]
    .flat()
    .map((action, index) =>
      'tool' in action
        ? createFunctionCallItem(`call_${step + 1}_${index}_${id}`, action.tool, JSON.stringify(action.args ?? {}))
        : createFunctionCallItem(`call_handoff_${index}_${id}`, findHandoffToolName(action.handoff, request), '{}'),
    );
  return { response: createOpenaiResponse(id, calls, ''), text: '' };
}

function findHandoffToolName(agent: string, { handoffs }: ScriptedModelRequest): string {
  const names = handoffs.map(({ toolName }) => toolName);
  const name = names.find(
    (candidate) => candidate === agent || candidate === `transfer_to_${agent.replace(/[^a-zA-Z0-9]/g, '_')}`,
  );
  if (!name)
    throw new ScriptedFailure(`The agent has no handoff to "${agent}". It has: ${names.join(', ') || 'none'}.`);
  return name;
}
