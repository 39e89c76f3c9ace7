import { realpathSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import { listStrings, type SourceLocator } from '../compilation/source-locator.js';
import { isFile, isInNodeModules } from '../paths.js';
import { findPackage, readPackageJson } from '../sdk/locate-sdk.js';

const EXTENSIONS = ['.ts', '.tsx', '.mts', '.cts', '.js', '.jsx', '.mjs', '.cjs'];
export const TYPESCRIPT_FILE_PATTERN = /\.[cm]?tsx?$/;

export function isPathRequest(request: string): boolean {
  return /^\.\.?(\/|$)/.test(request) || path.isAbsolute(request);
}

/**
 * The real path of the file that `request` names in the file `from`. Compiler output resolves to its source: a check
 * of the output would pass every change made since the last build.
 */
export function resolveFile(request: string, from: string, locator: SourceLocator): string | undefined {
  if (isPathRequest(request)) return resolvePath(path.resolve(from, '..', request), locator);
  if (isBuiltin(request)) return undefined;
  return resolveAlias(request, from, locator) ?? resolvePackageFile(request, from, locator);
}

/** The file that a tsconfig alias names. */
export function resolveAlias(request: string, from: string, locator: SourceLocator): string | undefined {
  const targets = isBuiltin(request) ? [] : (locator.tsconfigs.find(from)?.resolveAlias(request) ?? []);
  return targets.flatMap((target) => resolvePath(target, locator) ?? [])[0];
}

function resolvePath(target: string, locator: SourceLocator): string | undefined {
  const found = [
    target.replace(/\.([cm]?)js$/, '.$1ts'),
    target,
    ...[target, path.join(target, 'index')].flatMap((base) => EXTENSIONS.map((extension) => base + extension)),
  ].find(isFile);
  const file = (found && TYPESCRIPT_FILE_PATTERN.test(found) ? found : locator.findSource(found ?? target)) ?? found;
  return file && realpathSync(file);
}

function resolvePackageFile(request: string, from: string, locator: SourceLocator): string | undefined {
  try {
    const file = createRequire(from).resolve(request);
    return isInNodeModules(file) ? file : resolvePath(file, locator);
  } catch {
    // Node resolves neither a workspace package that is not built nor one that only exports ES modules.
    const [, name = '', subpath] = /^((?:@[^/]+\/)?[^/]+)(?:\/(.+))?$/.exec(request) ?? [];
    const directory = findPackage(name, path.dirname(from));
    if (!directory) return undefined;
    const { exports, main } = readPackageJson(directory) as { exports?: Record<string, unknown>; main?: string };
    const entries = subpath ? [exports?.[`./${subpath}`], subpath] : [exports?.['.'] ?? exports, main, 'src/index'];
    return listStrings(entries)
      .flatMap((entry) => resolvePath(path.join(directory, entry), locator) ?? [])
      .find((file) => !/\.d\.[cm]?ts$/.test(file));
  }
}
