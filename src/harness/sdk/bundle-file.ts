import path from 'node:path';
import type { BuildContents } from '../../core/build.js';
import { ReplayCheckError } from '../../core/error.js';
import { compareText } from '../../core/text.js';
import { listAncestors } from '../paths.js';
import { readPackageJson } from './locate-sdk.js';
import type { LoadedBuild } from './worker-options.js';

const MAP_COMMENT = '//# sourceMappingURL=data:';

/** A workflow bundle, with its source map separate, so that it is only parsed when a finding needs it. */
export interface Bundle {
  readonly code: string;
  /** The source map's JSON. */
  readonly map: Uint8Array;
  readonly packages: BuildContents['packages'];
  /** Absent for a prebuilt bundle. */
  readonly inputs?: BundleInputList;
}

/** What a bundle was made from. */
export interface BundleInputList {
  /** The paths that were read or probed. */
  readonly files: readonly string[];
  /** The directories that were listed. */
  readonly directories: readonly string[];
  /** The environment variables that the worker options read. */
  readonly variables?: readonly string[];
  /** False if a plugin or loader of the user's took part, which may have other inputs. */
  readonly isComplete?: boolean;
}

export interface InstalledPackage {
  readonly name: string;
  readonly version: string;
  readonly directory: string;
}

const packagesByDirectory = new Map<string, InstalledPackage | undefined>();

/** The package that a source file belongs to. */
export function findOwningPackage(file: string): InstalledPackage | undefined {
  const start = path.dirname(file);
  if (!packagesByDirectory.has(start)) packagesByDirectory.set(start, findOwner(start));
  return packagesByDirectory.get(start);
}

function findOwner(start: string): InstalledPackage | undefined {
  const installed = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/.exec(start);
  if (installed) {
    // A prebuilt bundle may name directories of the machine that made it.
    const { name = installed[1], version = 'unknown' } = readPackageJson(installed[0]) ?? {};
    return { name: String(name), version: String(version), directory: installed[0] };
  }
  for (const directory of path.isAbsolute(start) ? listAncestors(start) : []) {
    const { name, version = 'unknown' } = readPackageJson(directory) ?? {};
    if (typeof name === 'string') return { name, version: String(version), directory };
  }
  return undefined;
}

/** Splits a bundle as the SDK writes it. `listModuleIds` is for a prebuilt one, whose source map may omit packages. */
export function splitBundle(
  text: string,
  { build, sdk }: LoadedBuild,
  listModuleIds?: (code: string) => string[],
): Bundle {
  const comment = text.lastIndexOf(MAP_COMMENT);
  if (comment < 0 || !text.includes('__TEMPORAL__')) {
    throw new ReplayCheckError('bad-bundle', 'The bundle is not a workflow bundle with an inline source map.', {
      next: "Make it with the SDK's bundleWorkflowCode, and leave webpack's devtool setting as the SDK has it.",
    });
  }
  // Newer SDKs stamp their bundles and refuse any other. Older workers run another version's bundle with no error.
  const bundlerVersion = /^\/\* @temporalio\/workflow-bundle .*?"sdkVersion":"([^"]+)"/.exec(text)?.[1];
  if (bundlerVersion ? bundlerVersion !== sdk.version : checksBundleVersion(sdk)) {
    throw new ReplayCheckError(
      'foreign-bundle',
      `The bundle was made by ${bundlerVersion ? `SDK ${bundlerVersion}` : 'an older SDK'}, and the build runs on ${sdk.version}.`,
      {
        next: 'Bundle again with the installed SDK, or keep the bundle beside the node_modules that made it.',
      },
    );
  }

  const map = Buffer.from(text.slice(text.indexOf('base64,', comment) + 'base64,'.length), 'base64');
  const ownDirectory = findOwningPackage(build.workflows ?? path.join(build.root, 'package.json'))?.directory;
  const copies = new Map<string, InstalledPackage>();
  const { sources, sourcesContent } = JSON.parse(map.toString()) as { sources: string[]; sourcesContent?: string[] };
  for (const [index, source] of sources.entries()) {
    const owner = path.isAbsolute(source) && sourcesContent?.[index] ? findOwningPackage(source) : undefined;
    if (owner && owner.directory !== ownDirectory) copies.set(owner.directory, owner);
  }
  // In a prebuilt bundle, only webpack's module ids identify a package whose sources were never published.
  const named = new Set([...copies.values()].map(({ name }) => name));
  for (const id of listModuleIds?.(text.slice(0, comment)) ?? []) {
    const owner = /^\..*node_modules\//.test(id) ? findOwningPackage(path.resolve(build.root, id)) : undefined;
    if (owner && !named.has(owner.name)) copies.set(owner.directory, owner);
  }
  const packages: Record<string, string[]> = {};
  for (const { name, version } of [...copies.values()].sort((a, b) =>
    compareText(a.name + a.version, b.name + b.version),
  )) {
    packages[name] = [...(Object.hasOwn(packages, name) ? (packages[name] as string[]) : []), version];
  }
  return { code: text.slice(0, comment), map, packages };
}

function checksBundleVersion(sdk: LoadedBuild['sdk']): boolean {
  try {
    return Boolean(sdk.require('./lib/workflow/bundle-metadata.js'));
  } catch {
    return false;
  }
}
