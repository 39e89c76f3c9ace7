import path from 'node:path';
import { containsPath, isFile, isInNodeModules, listAncestors, rebasePath } from '../paths.js';
import { type PackageManifest, readManifest } from '../workspace.js';
import { TsconfigReader } from './tsconfig.js';

const CONVENTIONAL_OUTPUT_PATTERN = /^(lib|dist|build|out)([\\/](src|esm|cjs|mjs))?(?=[\\/]|$)/;
const BUILD_CONFIG_NAMES = ['', '.build', '.lib', '.esm', '.cjs'].map((infix) => `tsconfig${infix}.json`);
const TYPESCRIPT_EXTENSIONS = ['.ts', '.tsx', '.mts', '.cts'];
const JAVASCRIPT_EXTENSIONS = ['.js', '.mjs', '.cjs'];

/** A directory to which a package's compiler writes. */
export interface OutputDirectory {
  readonly path: string;
  readonly packageDirectory: string;
  /** The candidates for the directory that it mirrors. */
  readonly sourceDirectories: readonly string[];
  /** A tsconfig names it as `outDir`. Otherwise it only has a conventional name. */
  readonly isDeclared: boolean;
}

/** Maps the compiler output of a project's own packages to its source, whether or not the output exists. */
export class SourceLocator {
  readonly tsconfigs = new TsconfigReader();
  readonly #probedPaths = new Set<string>();

  /** The paths on which the results so far depend. */
  listInputs(): string[] {
    return [...this.#probedPaths, ...this.tsconfigs.listInputs()];
  }

  /** The output directories that contain `file`, which must be a real path. */
  listOutputDirectories(file: string): OutputDirectory[] {
    if (isInNodeModules(file)) return [];
    const outputs: OutputDirectory[] = [];
    for (const packageDirectory of listAncestors(path.dirname(file))) {
      const manifest = this.#readManifest(packageDirectory);
      outputs.push(...this.#listDeclaredOutputs(packageDirectory).filter((output) => containsPath(output.path, file)));
      const [name] = (manifest && CONVENTIONAL_OUTPUT_PATTERN.exec(path.relative(packageDirectory, file))) ?? [];
      if (name) {
        const sourceDirectories = [path.join(packageDirectory, 'src')];
        outputs.push({
          path: path.join(packageDirectory, name),
          packageDirectory,
          sourceDirectories,
          isDeclared: false,
        });
      }
      // A package.json with no name may only set the module type of an output directory.
      if (manifest?.name) break;
    }
    return outputs;
  }

  /** The source of `file`, which may lack its extension. */
  findSource(file: string, outputs = this.listOutputDirectories(file)): string | undefined {
    const source = this.#findMirroredSource(file, outputs);
    if (source || !outputs[0]) return source;
    // A bundler names its entry points freely, as in dist/client.esm.js. They all have one source.
    const { packageDirectory } = outputs[0];
    const manifest = this.#readManifest(packageDirectory) ?? {};
    const { exports } = manifest;
    const hasSubpaths = Object.keys(exports ?? {}).some((key) => key.startsWith('.'));
    const entries = [manifest.types, manifest.main, manifest.module, hasSubpaths ? exports?.['.'] : exports]
      .flatMap(listStrings)
      .map((entry) => path.join(packageDirectory, entry));
    if (!entries.includes(file)) return undefined;
    const declaredSources = listStrings(manifest.source).map((entry) => path.join(packageDirectory, entry));
    return (
      declaredSources.find((candidate) => this.#probeFile(candidate)) ??
      entries.flatMap((entry) => this.#findMirroredSource(entry, this.listOutputDirectories(entry)) ?? [])[0]
    );
  }

  #findMirroredSource(file: string, outputs: readonly OutputDirectory[]): string | undefined {
    if (outputs.length === 0) return undefined;
    // JavaScript that is compiled may hold syntax that webpack can't parse, so its output is preferred.
    const extensions = [...TYPESCRIPT_EXTENSIONS, ...(this.#probeFile(file) ? [] : JAVASCRIPT_EXTENSIONS)];
    return outputs
      .flatMap((output) => output.sourceDirectories.map((directory) => rebasePath(file, output.path, directory)))
      .flatMap((mirrored) => {
        if (mirrored.endsWith('.json')) return [mirrored];
        const stem = mirrored.replace(/\.(d\.[cm]?ts|[cm]?js)$/, '');
        return [stem, path.join(stem, 'index')].flatMap((base) => extensions.map((extension) => base + extension));
      })
      .find((candidate) => this.#probeFile(candidate));
  }

  #listDeclaredOutputs(packageDirectory: string): OutputDirectory[] {
    return BUILD_CONFIG_NAMES.flatMap((name) => this.tsconfigs.read(path.join(packageDirectory, name)) ?? [])
      .flatMap((tsconfig) => this.tsconfigs.listReferences(tsconfig))
      .flatMap(({ path: file, config: { compilerOptions: { outDir, rootDir } = {} } }) => {
        const directory = path.dirname(file);
        const output = path.resolve(directory, outDir ?? '.');
        if (containsPath(output, directory)) return [];
        const sourceDirectories = (rootDir ? [rootDir] : ['src', '.']).map((name) => path.resolve(directory, name));
        return [{ path: output, packageDirectory: directory, sourceDirectories, isDeclared: true }];
      });
  }

  #readManifest(directory: string): PackageManifest | undefined {
    this.#probedPaths.add(path.join(directory, 'package.json'));
    return readManifest(directory);
  }

  #probeFile(file: string): boolean {
    this.#probedPaths.add(file);
    return isFile(file);
  }
}

/** The strings in a value of package.json, such as a map of export conditions. */
export function listStrings(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(listStrings) : [];
}
