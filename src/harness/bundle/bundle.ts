import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { BundleOptions } from '@temporalio/worker';
import type { Configuration } from 'webpack';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { containsPath, listAncestors } from '../paths.js';
import { type Bundle, type BundleInputList, splitBundle } from '../sdk/bundle-file.js';
import type { LoadedBuild } from '../sdk/worker-options.js';
import { type BundleInputs, fingerprintValue, readCachedBundle, writeCachedBundle } from './bundle-cache.js';
import { hasKnownInputs, listConfigParts } from './hook-inputs.js';

/** A build's workflow bundle: the prebuilt one, the cached one if every input is known and unchanged, or a new one. */
export async function bundleBuild(loaded: LoadedBuild): Promise<Bundle> {
  const { build, options } = loaded;
  const prebuilt = build.bundle ? { codePath: build.bundle } : build.workflows ? undefined : options.workflowBundle;
  if (prebuilt) {
    const { listBundleModules } = await import('../static-analysis/bundle-modules.js');
    const text = 'code' in prebuilt ? prebuilt.code : readFileSync(prebuilt.codePath, 'utf8');
    return splitBundle(text, loaded, (code) => listBundleModules(code).map(({ id }) => id));
  }

  const bundlerOptions = getBundlerOptions(loaded);
  // Listed before bundling, which loads more modules, but only with a cold cache.
  const optionFiles = [...(loaded.inputs?.listFiles() ?? []), ...(loaded.inputs?.listReadFiles() ?? [])];
  const variables = new Set(loaded.inputs?.listVariables());
  const bundle = await getOrCreateBundle(loaded, bundlerOptions);
  const inputs = bundle.inputs as BundleInputList;
  // A hook reads its inputs while it runs.
  if (bundlerOptions.webpackConfigHook) {
    optionFiles.push(...(loaded.inputs?.listReadFiles() ?? []));
    for (const name of loaded.inputs?.listVariables() ?? []) variables.add(name);
  }
  return {
    ...bundle,
    inputs: { ...inputs, files: [...new Set([...inputs.files, ...optionFiles])], variables: [...variables] },
  };
}

async function getOrCreateBundle(
  loaded: LoadedBuild,
  { webpackConfigHook, ...settings }: BundleOptions,
): Promise<Bundle> {
  const { build, sdk } = loaded;
  let cacheKey: string | undefined;
  let cached: Bundle | undefined;
  const findCachedBundle = (...hookResults: unknown[]): void => {
    if (build.sourceOverrides) return;
    const mode = [process.cwd(), Boolean(build.prepare), Boolean(build.revision)];
    cacheKey = fingerprintValue([sdk.directory, sdk.version, mode, settings, hookResults]);
    cached = readCachedBundle(cacheKey);
  };
  // The effect of a hook is only known by running it on the SDK's config, which costs the import of webpack.
  if (!webpackConfigHook) findCachedBundle();
  if (cached) return cached;

  const applyHook = (sdkConfig: Configuration): Configuration => {
    if (!webpackConfigHook) return sdkConfig;
    const sdkParts = listConfigParts(sdkConfig);
    const config =
      runInPackageDirectory(settings.workflowsPath, build.root, () => webpackConfigHook(sdkConfig)) ?? sdkConfig;
    if (hasKnownInputs(config, sdkParts, sdk.require('webpack')))
      findCachedBundle(config, loaded.inputs?.listJsonContents());
    if (cached) throw new Error('The bundle is cached.');
    return config;
  };
  const { extendWebpackConfig } = await import('./webpack-config.js');
  const inputs: BundleInputs = { startedAt: Date.now(), files: new Set(), directories: new Set(), isComplete: true };
  const errors: string[] = [];
  try {
    const { code } = await sdk.worker.bundleWorkflowCode({
      ...settings,
      logger: new sdk.worker.DefaultLogger('ERROR', () => {}),
      webpackConfigHook: (sdkConfig) => extendWebpackConfig(applyHook(sdkConfig), loaded, inputs, errors),
    });
    const bundle = splitBundle(code, loaded);
    if (cacheKey && inputs.isComplete) writeCachedBundle(cacheKey, bundle, inputs);
    const isComplete = Boolean(cacheKey) && inputs.isComplete;
    return { ...bundle, inputs: { files: [...inputs.files], directories: [...inputs.directories], isComplete } };
  } catch (cause) {
    if (cached) return cached;
    const reason = stripVTControlCharacters(errors.slice(0, 3).join('\n\n') || getErrorMessage(cause));
    throw new ReplayCheckError(
      'bundle-failed',
      `The workflows do not bundle: ${reason.replaceAll(build.root + path.sep, '').trim()}`,
      {
        cause,
        next:
          build.revision && reason.includes("Can't resolve")
            ? 'If that module is generated, give the build a "prepare" command. If it is a package, declare it in package.json.'
            : 'If your worker bundles them, give its plugins and bundlerOptions with --worker-options.',
      },
    );
  }
}

/**
 * A worker starts in its own package, and `new TsconfigPathsPlugin()` reads the tsconfig.json of the working directory.
 * So if `root` has none, as in many monorepos, a hook runs in the directory of the workflows' tsconfig.json.
 */
function runInPackageDirectory<T>(workflowsPath: string, root: string, runHook: () => T): T {
  const cwd = process.cwd();
  const candidates = containsPath(root, workflowsPath)
    ? [root, ...listAncestors(path.dirname(workflowsPath), root)]
    : [];
  const directory = candidates.find((candidate) => existsSync(path.join(candidate, 'tsconfig.json')));
  if (!directory || directory === root) return runHook();
  process.chdir(directory);
  try {
    return runHook();
  } finally {
    process.chdir(cwd);
  }
}

/** The options that `Worker.create` would pass to the bundler. */
function getBundlerOptions({ build, options }: LoadedBuild): BundleOptions {
  const workflowsPath = build.workflows ?? options.workflowsPath;
  if (!workflowsPath) {
    throw new ReplayCheckError('no-workflows', `Build ${build.name} names no workflows.`, {
      next: 'Give the file that exports them with --workflows, or set "workflows" in replay-check.config.ts.',
    });
  }
  let result: BundleOptions = {
    ...options.bundlerOptions,
    workflowsPath,
    workflowInterceptorModules: options.interceptors?.workflowModules ?? [],
    payloadConverterPath: options.dataConverter?.payloadConverterPath,
    failureConverterPath: options.dataConverter?.failureConverterPath,
  };
  for (const plugin of (options.plugins ?? []) as NonNullable<BundleOptions['plugins']>) {
    result = plugin.configureBundler?.(result) ?? result;
  }
  return { ...result, plugins: [] };
}
