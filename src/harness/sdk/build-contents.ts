import type { BuildContents } from '../../core/build.js';
import { AGENTS_PRESET, wasTraceExportBlocked } from './agent-trace-export.js';
import type { Bundle } from './bundle-file.js';
import { createSdkMismatchError } from './locate-sdk.js';
import { hasPerRunModuleCache } from './webpack-runtime.js';
import type { LoadedBuild } from './worker-options.js';

/** Lists the packages and plugins in a build, with warnings about likely mistakes. */
export function describeBuildContents({ sdk, options }: LoadedBuild, { packages, code }: Bundle): BuildContents {
  const warnings: string[] = [];
  if (sdk.isFallback)
    warnings.push(
      `The project has no Temporal SDK installed, so the workflows ran on the one installed with replay-check, ${sdk.version}.`,
    );
  for (const [name, versions] of Object.entries(packages)) {
    if (versions.length > 1 && /^@(temporalio|openai)\//.test(name))
      warnings.push(`The bundle holds ${versions.length} copies of ${name}: ${versions.join(', ')}.`);
  }
  const [bundled, ...others] = packages['@temporalio/workflow'] ?? [];
  if (bundled && bundled !== 'unknown' && bundled !== sdk.version && others.length === 0) {
    if (sdk.isFallback) throw createSdkMismatchError(bundled);
    warnings.push(`The bundle holds @temporalio/workflow ${bundled}, but the worker is ${sdk.version}.`);
  }
  if (!hasPerRunModuleCache(code) && options.reuseV8Context !== false) {
    warnings.push(
      "This bundle does not use the SDK's per-run module cache, so on a worker all runs share module state. Each history was replayed as the only run of its worker. Upgrade the SDK, or pin webpack to a version that it supports.",
    );
  }
  const plugins = (options.plugins ?? []).map(({ name }) => name);
  // Without the plugin, @openai/agents is only used by activities, and the preset does not apply.
  if (wasTraceExportBlocked() && packages['@temporalio/openai-agents'] && !plugins.includes(AGENTS_PRESET)) {
    warnings.push(
      `The worker options turn on the agents SDK's trace export, as importing @openai/agents does. replay-check keeps it off in its own processes. To switch it off wherever these options are used, wrap them in agentsWorkerOptions from '${AGENTS_PRESET}'.`,
    );
  }
  return { sdk: sdk.version, plugins, packages, warnings };
}
