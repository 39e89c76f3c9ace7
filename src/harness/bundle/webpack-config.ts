import { realpathSync } from 'node:fs';
import path from 'node:path';
import type { Compiler, Configuration, RuleSetRule } from 'webpack';
import { SourceLocator } from '../compilation/source-locator.js';
import { isInNodeModules } from '../paths.js';
import { findPackage } from '../sdk/locate-sdk.js';
import type { LoadedBuild } from '../sdk/worker-options.js';
import type { BundleInputs } from './bundle-cache.js';
import { isTsconfigPathsPlugin } from './hook-inputs.js';
import { createSourceResolver } from './source-resolver.js';
import { adaptSwcRule } from './swc-options.js';

const PLUGIN_NAME = 'replay-check';

/** Adds the project's compiler settings to a webpack config, and a plugin that fills `inputs` and `errors`. */
export function extendWebpackConfig(
  config: Configuration,
  { build, sdk }: LoadedBuild,
  inputs: BundleInputs,
  errors: string[],
): Configuration {
  const locator = new SourceLocator();
  const isRevision = build.revision !== undefined;
  const onUnknownInput = (): void => {
    inputs.isComplete = false;
  };
  const collectors = { inputFiles: inputs.files, substitutedPackages: new Set<string>() };
  const swcContext = { ...collectors, tsconfigs: locator.tsconfigs, isRevision, onUnknownInput };
  const rules = config.module?.rules?.map((rule) =>
    rule && rule !== '...' ? adaptSwcRule(skipPackageSourceMaps(rule), swcContext) : rule,
  );
  for (const name of ['webpack', '@swc/core']) {
    const directory = findPackage(name, sdk.directory);
    if (directory) inputs.files.add(path.join(directory, 'package.json'));
  }

  const { modules = ['node_modules'], extensions = [], extensionAlias, plugins = [] } = config.resolve ?? {};
  const sdkModules = path.resolve(findPackage('@temporalio/workflow', sdk.directory) ?? sdk.directory, '../..');
  const sourceResolver = createSourceResolver({
    locator,
    // A prepare command builds the output from this build's source.
    usesSource: !build.prepare,
    comparesTimes: !isRevision,
    ...collectors,
  });
  const resolve = {
    ...config.resolve,
    modules: sdk.isFallback ? [...modules, sdkModules] : modules,
    extensions: [...extensions, '.tsx'],
    extensionAlias: { '.mjs': ['.mjs', '.mts'], '.cjs': ['.cjs', '.cts'], ...extensionAlias },
    plugins: [...plugins, sourceResolver],
  };

  const observeCompiler = (compiler: Compiler): void => {
    // The SDK sets the file system after the compiler is created.
    compiler.hooks.beforeRun.tap(PLUGIN_NAME, () => {
      if (build.sourceOverrides) overrideFiles(compiler, build.sourceOverrides);
      if (plugins.some(isTsconfigPathsPlugin)) recordStatCalls(compiler, inputs.files);
    });
    compiler.hooks.done.tap(PLUGIN_NAME, (stats) => {
      const { fileDependencies, missingDependencies, buildDependencies, contextDependencies } = stats.compilation;
      for (const file of [...fileDependencies, ...missingDependencies, ...buildDependencies, ...locator.listInputs()])
        inputs.files.add(file);
      for (const directory of contextDependencies) inputs.directories.add(directory);
      for (const { moduleName, message } of stats.toJson({ all: false, errors: true }).errors ?? []) {
        errors.push(`${moduleName ?? ''}\n${message.replace(/\n\s+at .*|\n\s*Stack backtrace:[\s\S]*/g, '')}`);
      }
    });
  };
  return {
    ...config,
    module: { ...config.module, rules },
    resolve,
    plugins: [...(config.plugins ?? []), observeCompiler],
  };
}

/** The source maps of packages take much of the bundling time, and many name files that were never published. */
function skipPackageSourceMaps(rule: RuleSetRule): RuleSetRule {
  return !rule.exclude && String(rule.use).includes('source-map-loader') ? { ...rule, exclude: isInNodeModules } : rule;
}

type FileSystemFunction = (file: string, ...rest: unknown[]) => void;

/** Replaces one function of the compiler's file system. `intercept` returns true if it has handled the call. */
function interceptFileSystem(
  compiler: Compiler,
  name: 'readFile' | 'stat',
  intercept: (file: string, callback: (error: null, value: unknown) => void) => boolean,
): void {
  const fileSystem = compiler.inputFileSystem as unknown as Record<typeof name, FileSystemFunction>;
  const original = fileSystem[name].bind(fileSystem);
  fileSystem[name] = (file, ...rest) => {
    if (!intercept(file, rest.at(-1) as () => void)) original(file, ...rest);
  };
}

function overrideFiles(compiler: Compiler, overrides: Readonly<Record<string, string>>): void {
  const contents = new Map(Object.entries(overrides).map(([file, text]) => [realpathSync(file), Buffer.from(text)]));
  interceptFileSystem(compiler, 'readFile', (file, callback) => {
    if (contents.has(file)) process.nextTick(callback, null, contents.get(file));
    return contents.has(file);
  });
}

/** tsconfig-paths-webpack-plugin does not tell webpack which paths it probed. */
function recordStatCalls(compiler: Compiler, files: Set<string>): void {
  interceptFileSystem(compiler, 'stat', (file) => {
    files.add(file);
    return false;
  });
}
