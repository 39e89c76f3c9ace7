import fs from 'node:fs';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { getCacheDirectory } from '../cache-directory.js';
import { containsPath, isFile, isInNodeModules } from '../paths.js';

/** What a worker options module has loaded and read. */
export interface OptionInputs {
  addFile(url: string): void;
  /** The user's modules that have been loaded, and the package.json of each installed package that has. */
  listFiles(): string[];
  /** The files outside node_modules that have been read through `node:fs`. */
  listReadFiles(): string[];
  /** The path and text of each JSON file among those, such as a tsconfig, except package.json. */
  listJsonContents(): [file: string, text: string][];
  /** The environment variables that have been read. */
  listVariables(): string[];
}

const TSX_CACHE_PATTERN = /[\\/]tsx-[^\\/]+[\\/][^\\/]+$/;
const PACKAGE_DIRECTORY_PATTERN = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/** Starts to record which modules are loaded and which files and environment variables are read. */
export function trackOptionInputs(): OptionInputs {
  const { cache } = createRequire(import.meta.url);
  const importedFiles = new Set<string>();
  const readFiles = new Set<string>();
  const variables = new Set<string>();
  let isEnumerating = false;

  process.env = new Proxy(process.env, {
    // Code that copies the whole environment, as `spawn` does, depends on no one variable.
    ownKeys(env) {
      isEnumerating = true;
      queueMicrotask(() => {
        isEnumerating = false;
      });
      return Reflect.ownKeys(env);
    },
    get(env, name) {
      if (typeof name === 'string' && !isEnumerating) variables.add(name);
      return Reflect.get(env, name);
    },
    set: (env, name, value) => Reflect.set(env, name, value),
  });
  const recordReads = <Read extends object>(read: Read): Read =>
    new Proxy(read, {
      apply(target, receiver, args) {
        const [file] = args;
        if (typeof file === 'string') readFiles.add(path.resolve(file));
        else if (file instanceof URL && file.protocol === 'file:') readFiles.add(fileURLToPath(file));
        return Reflect.apply(target as () => unknown, receiver, args);
      },
    });
  fs.readFileSync = recordReads(fs.readFileSync);
  fs.promises.readFile = recordReads(fs.promises.readFile);
  syncBuiltinESMExports();
  const listReadFiles = (): string[] =>
    [...readFiles].filter(
      // Of the paths in node_modules, only a linked workspace package's shared tsconfig can be the project's own.
      (file) =>
        !TSX_CACHE_PATTERN.test(file) &&
        !containsPath(getCacheDirectory('bundles'), file) &&
        !isInNodeModules(file.endsWith('.json') && isFile(file) ? fs.realpathSync(file) : file),
    );

  return {
    addFile(url) {
      if (url.startsWith('file:')) importedFiles.add(fileURLToPath(url));
    },
    listFiles() {
      const files = [...importedFiles, ...Object.keys(cache)].map((file) => {
        const directory = PACKAGE_DIRECTORY_PATTERN.exec(file)?.[0];
        return directory ? path.join(directory, 'package.json') : file;
      });
      return [...new Set(files)];
    },
    listReadFiles,
    listJsonContents: () =>
      listReadFiles()
        .filter((file) => /(?<!package)\.json$/.test(file) && isFile(file))
        .sort()
        .map((file) => [file, fs.readFileSync(file, 'utf8')]),
    listVariables: () => [...variables],
  };
}
