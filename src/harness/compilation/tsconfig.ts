import path from 'node:path';
import { createFilesMatcher, createPathsMatcher, parseTsconfig, type TsConfigResult } from 'get-tsconfig';
import { isFile, isInNodeModules, listAncestors } from '../paths.js';

const CONFIG_NAMES = ['tsconfig.json', 'jsconfig.json'];

export interface Tsconfig extends TsConfigResult {
  includes(file: string): boolean;
  /** The paths, without extensions, that `paths` and `baseUrl` map an import to. */
  resolveAlias(request: string): string[];
}

/** Reads a project's tsconfig files, each once. */
export class TsconfigReader {
  /** get-tsconfig caches each file system call here, with the key `function:path[:encoding]`. */
  readonly #fileSystemCache = new Map<string, string>();
  readonly #configs = new Map<string, Tsconfig | undefined>();

  /** The paths that were read or probed, extended configs included. */
  listInputs(): string[] {
    const paths = [...this.#fileSystemCache.keys()].flatMap((key) => /^\w+Sync:(.+?)(:utf8)?$/.exec(key)?.[1] ?? []);
    return [...this.#configs.keys(), ...paths];
  }

  /** Undefined if `file` is missing or invalid. The SDK's bundler needs no tsconfig, so neither is an error. */
  read(file: string): Tsconfig | undefined {
    return this.#configs.getOrInsertComputed(file, () => {
      try {
        return isFile(file) ? createTsconfig(file, this.#fileSystemCache) : undefined;
      } catch {
        return undefined;
      }
    });
  }

  /** The config that compiles `file`: the nearest one, or the project reference of it that includes `file`. */
  find(file: string): Tsconfig | undefined {
    if (isInNodeModules(file)) return undefined;
    for (const directory of listAncestors(path.dirname(file))) {
      const [nearest] = CONFIG_NAMES.flatMap((name) => this.read(path.join(directory, name)) ?? []);
      if (!nearest) continue;
      return nearest.config.references
        ? (this.listReferences(nearest).find((config) => config.includes(file)) ?? nearest)
        : nearest;
    }
    return undefined;
  }

  /** `root` and the projects that it references, transitively. */
  listReferences(root: Tsconfig): Tsconfig[] {
    const configs = new Set([root]);
    for (const { path: file, config } of configs) {
      for (const reference of config.references ?? []) {
        const target = path.resolve(file, '..', reference.path);
        const referenced = this.read(target.endsWith('.json') ? target : path.join(target, 'tsconfig.json'));
        if (referenced) configs.add(referenced);
      }
    }
    return [...configs];
  }
}

function createTsconfig(file: string, cache: Map<string, string>): Tsconfig {
  const result = { path: file, config: parseTsconfig(file, cache) };
  const matchPaths = createPathsMatcher(result);
  let matchFiles: ReturnType<typeof createFilesMatcher> | undefined;
  return {
    ...result,
    includes(source) {
      matchFiles ??= createFilesMatcher(result, true);
      return matchFiles(source) !== undefined;
    },
    // An alias to a declaration file or into node_modules redirects types only.
    resolveAlias: (request) =>
      (matchPaths?.(request) ?? [])
        .map((target) => path.normalize(target))
        .filter((target) => !/\.d\.[cm]?ts$/.test(target) && !isInNodeModules(target)),
  };
}

/** The config that compiles `file`. */
export function findTsconfig(file: string): Tsconfig | undefined {
  return new TsconfigReader().find(file);
}
