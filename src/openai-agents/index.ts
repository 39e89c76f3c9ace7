// For workflows on @temporalio/openai-agents. It imports neither the plugin nor the agents SDK, so it works with any version.
import type { ActivityInterceptorsFactory, WorkerOptions } from '@temporalio/worker';
import { AGENTS_PRESET, disableTraceExport } from '../harness/sdk/agent-trace-export.js';
import { ScriptedFailure } from './scripted-models.js';

export { type ModelCall, type Reply, type Script, scriptedModels } from './scripted-models.js';

/**
 * Completes worker options that list the `OpenAIAgentsPlugin`: it sets up the bundler for the agents SDK, and switches
 * trace export off in this process.
 */
export function agentsWorkerOptions<Options extends Partial<WorkerOptions>>(options: Options): Options {
  const { plugins = [], bundlerOptions, interceptors } = options;
  if (!plugins.some((plugin) => 'configureBundler' in plugin)) {
    throw new Error('agentsWorkerOptions needs the plugin: plugins: [new OpenAIAgentsPlugin({ modelProvider })]');
  }
  disableTraceExport();
  const webpackConfigHook: NonNullable<typeof bundlerOptions>['webpackConfigHook'] = (baseConfig) => {
    const config = bundlerOptions?.webpackConfigHook?.(baseConfig) ?? baseConfig;
    // The plugin is CommonJS. With `import` among the conditions, the bundle gets a second, ESM copy of the agents SDK.
    return { ...config, resolve: { ...config.resolve, conditionNames: ['require', 'browser', 'default'] } };
  };
  return {
    ...options,
    plugins: [...plugins, { name: AGENTS_PRESET }],
    bundlerOptions: { ...bundlerOptions, webpackConfigHook },
    interceptors: { ...interceptors, activity: [...(interceptors?.activity ?? []), disableScriptedFailureRetries] },
  };
}

/** The plugin marks every model error as retryable, unless the OpenAI client threw it. */
const disableScriptedFailureRetries: ActivityInterceptorsFactory = () => ({
  inbound: {
    execute: (input, next) =>
      next(input).catch((error) => {
        throw error?.cause instanceof ScriptedFailure ? Object.assign(error, { nonRetryable: true }) : error;
      }),
  },
});
