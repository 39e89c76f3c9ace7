import type { Step } from '../steps/step.js';
import { aiSdkDialect } from './ai-sdk.js';
import type { ActivityCall, AgentDialect, GeneratedResult, ResultChoices } from './dialect-types.js';
import { openaiAgentsDialect } from './openai-agents.js';

const AGENT_DIALECTS: readonly AgentDialect[] = [openaiAgentsDialect, aiSdkDialect];

/** The dialect of the plugin that issued a model call in any of `stepLists`. */
export function findDialect(...stepLists: (readonly Step[])[]): AgentDialect | undefined {
  return AGENT_DIALECTS.find((dialect) => stepLists.some((steps) => steps.some(dialect.isModelCall)));
}

/**
 * A possible result of an agent plugin's activity: a model reply, an embedding, or an MCP tool list or tool result.
 * For any other activity it returns undefined and makes no choice.
 */
export function generateActivityResult(call: ActivityCall, choices: ResultChoices): GeneratedResult | undefined {
  for (const dialect of AGENT_DIALECTS) {
    const result = dialect.generateResult(call, choices);
    if (result) return result;
  }
  return undefined;
}
