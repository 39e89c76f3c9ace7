import path from 'node:path';
import type { WorkerOptions } from '@temporalio/worker';
import type { Build } from '../../core/build.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { disableTraceExport } from './agent-trace-export.js';
import { installQuietRuntime, loadSdk, type Sdk } from './load-sdk.js';
import { isVersionAtLeast, locateSdk } from './locate-sdk.js';
import { type OptionInputs, trackOptionInputs } from './option-inputs.js';
import { importDefaultExport } from './user-module.js';

/** Options that tie a worker to a server, or size it for production. They are omitted. */
const DEPLOYMENT_OPTIONS =
  /^(connection|identity|tuner|useVersioning|buildId|workerDeploymentOptions|shutdown\w+|max(Concurrent|Cached|Activities|TaskQueue)\w+|\w+PollerBehavior)$/;
export const MIN_PATCH_CALLBACK_SDK_VERSION = '1.21.0';

/** A build, loaded in its own process. */
export interface LoadedBuild {
  readonly build: Build;
  readonly sdk: Sdk;
  /** The user's options after their plugins have configured them, without `DEPLOYMENT_OPTIONS`. */
  readonly options: Partial<WorkerOptions>;
  /** The files and variables that the options depend on. Absent when the build has no options module. */
  readonly inputs: OptionInputs | undefined;
  /** The version that the real worker has under Worker Versioning. */
  readonly deployment: { readonly deploymentName: string; readonly buildId: string } | undefined;
  /** Absent unless the real worker uses Worker Versioning. */
  readonly defaultVersioningBehavior?: string | undefined;
}

/** Loads a build's SDK and its worker options. Call it once, in a child process. */
export async function loadBuild(build: Build, purpose: 'replay' | 'live'): Promise<LoadedBuild> {
  const sdk = loadSdk(locateSdk(build));
  if (build.declinePatches?.length && !isVersionAtLeast(sdk.version, MIN_PATCH_CALLBACK_SDK_VERSION)) {
    throw new ReplayCheckError(
      'no-patch-callback',
      `Build ${build.name} declines patches, but its SDK ${sdk.version} has no patchActivationCallback.`,
      { next: `Use SDK ${MIN_PATCH_CALLBACK_SDK_VERSION} or later for this build, or remove declinePatches.` },
    );
  }
  installQuietRuntime(sdk);
  if (!build.workerOptions) return { build, sdk, options: {}, inputs: undefined, deployment: undefined };

  disableTraceExport();
  const inputs = trackOptionInputs();
  const name = path.relative(build.root, build.workerOptions);
  try {
    await selectTsconfig(build.workerOptions, build);
    const exported = await importDefaultExport(build.workerOptions, inputs.addFile);
    const userOptions = typeof exported === 'function' ? await exported() : exported;
    if (typeof userOptions !== 'object' || userOptions === null || Array.isArray(userOptions)) {
      throw new Error('its default export is neither worker options nor a function that returns them');
    }
    const configured = await applyPlugins({ taskQueue: '', ...userOptions }, purpose);
    const options = Object.fromEntries(Object.entries(configured).filter(([key]) => !DEPLOYMENT_OPTIONS.test(key)));
    const versioning = configured.workerDeploymentOptions;
    const defaultVersioningBehavior = versioning?.useWorkerVersioning
      ? (versioning.defaultVersioningBehavior ?? 'UNSPECIFIED')
      : undefined;
    return { build, sdk, options, inputs, deployment: versioning?.version, defaultVersioningBehavior };
  } catch (cause) {
    throw new ReplayCheckError('bad-worker-options', `${name} could not be loaded: ${getErrorMessage(cause)}`, {
      cause,
      next: /duplicate name .* in Namespace/.test(getErrorMessage(cause))
        ? 'Two versions of @temporalio/proto share one protobufjs. Give every @temporalio/* package the same version, with "overrides" in package.json if a plugin pins its own.'
        : 'It must default-export the options that you pass to Worker.create, and must not connect or start a worker.',
    });
  }
}

/** tsx takes its path aliases from the working directory's tsconfig, which in a monorepo is not the worker's. */
async function selectTsconfig(optionsFile: string, { root, workflows }: Build): Promise<void> {
  const { findTsconfig } = await import('../compilation/tsconfig.js');
  // A generated options module is in the cache, where no tsconfig applies.
  const isInProject =
    !path.relative(root, optionsFile).startsWith('..') && !optionsFile.split(path.sep).includes('node_modules');
  const tsconfig = findTsconfig(isInProject || !workflows ? optionsFile : workflows);
  if (tsconfig) process.env.TSX_TSCONFIG_PATH ??= tsconfig.path;
}

async function applyPlugins(userOptions: WorkerOptions, purpose: 'replay' | 'live'): Promise<WorkerOptions> {
  // `Worker.create` appends the plugins of its connection to its own.
  const connectionPlugins = (userOptions.connection as Pick<WorkerOptions, 'plugins'> | undefined)?.plugins ?? [];
  const plugins = [...(userOptions.plugins ?? []), ...connectionPlugins];
  let options: WorkerOptions = { ...userOptions, plugins };
  for (const plugin of plugins) {
    // The SDK's replayer skips a plugin with no replay hook. A live worker does not, and it is the reference.
    const configure = (purpose === 'replay' && plugin.configureReplayWorker) || plugin.configureWorker;
    if (configure)
      options = await (configure as (userOptions: WorkerOptions) => Promise<WorkerOptions>).call(plugin, options);
  }
  return { ...options, plugins: options.plugins ?? plugins };
}
