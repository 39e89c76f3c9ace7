import { registerHooks } from 'node:module';
import { AGENTS_PRESET } from './agent-trace-export.js';

/**
 * Resolves the agents preset to the running tool's copy, for `import` and `require`: a baseline's own `node_modules`
 * may have another version of replay-check, or none.
 */
export function registerPresetResolver(): void {
  const url = new URL('../../openai-agents/index.js', import.meta.url).href;
  registerHooks({
    resolve: (specifier, context, nextResolve) =>
      specifier === AGENTS_PRESET ? { url, shortCircuit: true } : nextResolve(specifier, context),
  });
}
