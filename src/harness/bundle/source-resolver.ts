// A webpack resolver plugin that resolves imports as the project's own compiler does.
import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import type { Resolver } from 'webpack';
import type { OutputDirectory, SourceLocator } from '../compilation/source-locator.js';
import { containsPath, isInNodeModules } from '../paths.js';

const PLUGIN_NAME = 'replay-check';
const TOOL_OUTPUT_DIRECTORY = path.resolve(import.meta.dirname, '../..');
/** A git checkout writes committed output and its source in no particular order. */
const STALENESS_TOLERANCE_MS = 2000;

export interface SourceResolverOptions {
  readonly locator: SourceLocator;
  /** Whether an import of a workspace package's output gets its source. */
  readonly usesSource: boolean;
  /** Whether modification times show that output is stale. In a fresh checkout they don't. */
  readonly comparesTimes: boolean;
  /** Receives the paths on which a resolution depends. */
  readonly inputFiles: Set<string>;
  /** Receives the directory of each package whose source stands in for its output. */
  readonly substitutedPackages: Set<string>;
}

export function createSourceResolver(options: SourceResolverOptions): { apply(resolver: Resolver): void } {
  return {
    apply(resolver) {
      addAliasResolution(resolver, options.locator);
      if (options.usesSource) addSourceResolution(resolver, options);
    },
  };
}

function getIssuer(request: object): string {
  return (request as { context?: { issuer?: string } }).context?.issuer ?? '';
}

/** Applies `paths` and `baseUrl` of the importing file's tsconfig. Webpack's aliases and the user's plugins come first. */
function addAliasResolution(resolver: Resolver, locator: SourceLocator): void {
  resolver.getHook('normal-resolve').tapAsync(PLUGIN_NAME, (request, context, callback) => {
    const [specifier = '', issuer] = [request.request, getIssuer(request)];
    const isBare = request.module && !isBuiltin(specifier) && !path.isAbsolute(specifier);
    const targets = (isBare && issuer && locator.tsconfigs.find(issuer)?.resolveAlias(specifier)) || [];
    const resolveTarget = (index: number): void => {
      const target = targets[index];
      if (target === undefined) return void callback();
      const aliased = { ...request, request: target, fullySpecified: false };
      resolver.doResolve(resolver.ensureHook('resolve'), aliased, 'tsconfig paths', context, (error, result) =>
        error || result ? callback(error, result) : resolveTarget(index + 1),
      );
    };
    resolveTarget(0);
  });
}

/** Output can be older than its source, and a git revision has none, so both builds are bundled from the source. */
function addSourceResolution(resolver: Resolver, options: SourceResolverOptions): void {
  const realRoots = new Map<string, string>();
  resolver.getHook('raw-file').tapAsync(PLUGIN_NAME, (request, context, callback) => {
    const { path: file, descriptionFileRoot: root } = request;
    if (!file || !root) return callback();
    let source: string | undefined;
    try {
      const realRoot = realRoots.getOrInsertComputed(root, () => fs.realpathSync(root));
      if (realRoot !== root) options.inputFiles.add(root);
      source = findImportedSource(path.join(realRoot, path.relative(root, file)), getIssuer(request), options);
    } catch (error) {
      return callback(error as Error);
    }
    if (!source) return callback();
    const redirected = { ...request, path: source, relativePath: undefined };
    resolver.doResolve(resolver.ensureHook('relative'), redirected, 'source of the output', context, callback);
  });
}

function findImportedSource(file: string, issuer: string, options: SourceResolverOptions): string | undefined {
  if (isInNodeModules(file) || containsPath(TOOL_OUTPUT_DIRECTORY, file)) return undefined;
  // Within a package, lib/ is as likely to be source. Output that was named as the workflows file is used as it is.
  const outputs = options.locator
    .listOutputDirectories(file)
    .filter((output) => !containsPath(output.isDeclared ? output.path : output.packageDirectory, issuer));
  const source = options.locator.findSource(file, outputs);
  if (source && outputs[0]) options.substitutedPackages.add(outputs[0].packageDirectory);
  if (!source && outputs[0] && options.comparesTimes) assertNotStale(file, outputs[0], options.inputFiles);
  return source;
}

/** Throws if `file`, which maps to no source file, is older than the source of its package. */
function assertNotStale(file: string, { packageDirectory }: OutputDirectory, inputFiles: Set<string>): void {
  const [built] = [file, `${file}.js`].flatMap((name) => fs.statSync(name, { throwIfNoEntry: false }) ?? []);
  if (!built?.isFile()) return;
  for (const name of fs.globSync('src/**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs}', { cwd: packageDirectory })) {
    if (/[.-](test|spec)\.\w+$/.test(name)) continue;
    const source = path.join(packageDirectory, name);
    inputFiles.add(source);
    if (fs.statSync(source).mtimeMs <= built.mtimeMs + STALENESS_TOLERANCE_MS) continue;
    throw new Error(`${file} is older than ${source}. Rebuild the package, or give the build a "prepare" command.`);
  }
}
