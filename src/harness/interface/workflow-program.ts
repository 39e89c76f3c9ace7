import path from 'node:path';
import {
  type API,
  type CompilerOptions,
  ModuleKind,
  ModuleResolutionKind,
  type Program,
  ScriptTarget,
} from 'typescript/sync';

import { DECLARATION_FILE_PATTERN } from './compiler-inputs.js';

const CONFIG_FILE_NAMES = ['tsconfig.json', 'jsconfig.json', 'tsconfig.base.json'];

/** The absolute paths of a build's entry modules. */
export interface BuildEntryPoints {
  readonly root: string;
  readonly workflows: string;
  readonly workerOptions?: string | undefined;
  /** Text that replaces a file's content on disk, by absolute path. */
  readonly sourceOverrides?: Readonly<Record<string, string>> | undefined;
}

export interface WorkflowProgram {
  readonly program: Program;
  /** Whether the project's own configuration has `strictNullChecks`. The program always has it. */
  readonly hasStrictNullChecks: boolean;
}

/** TypeScript 7 no longer resolves modules by `baseUrl`, but still parses it. */
type ParsedOptions = CompilerOptions & { readonly baseUrl?: string; readonly pathsBasePath?: string };

/**
 * The program of a build's entry modules and of everything that they import. The nearest tsconfig supplies path aliases and
 * ambient declarations. All other options are fixed, so that options which TypeScript 7 removed do no harm, and
 * modules resolve as they do in the SDK's bundler.
 */
export function createWorkflowProgram(
  api: API,
  { workflows: workflowsPath, workerOptions }: BuildEntryPoints,
  fileExists: (file: string) => boolean,
  purpose: 'read-types' | 'type-check' = 'read-types',
): WorkflowProgram {
  const configPath = findConfigFile(path.dirname(workflowsPath), fileExists);
  const config = configPath === undefined ? undefined : api.parseConfigFile(configPath);
  const options: ParsedOptions = config?.options ?? {};
  const ambientFiles = config?.fileNames.filter((file) => DECLARATION_FILE_PATTERN.test(file)) ?? [];

  const program = api.createProgram([workflowsPath, ...(workerOptions ? [workerOptions] : []), ...ambientFiles], {
    paths: resolvePathAliases(options, path.dirname(configPath ?? workflowsPath)),
    rootDirs: options.rootDirs,
    customConditions: options.customConditions,
    typeRoots: options.typeRoots,
    types: options.types ?? [],
    configFilePath: configPath,
    target: ScriptTarget.ESNext,
    lib: ['lib.esnext.d.ts'],
    module: ModuleKind.Preserve,
    moduleResolution: ModuleResolutionKind.Bundler,
    // Without it the checker erases a declared `| null`, and no generated value would be null.
    strict: true,
    allowJs: true,
    allowImportingTsExtensions: true,
    experimentalDecorators: options.experimentalDecorators,
    resolveJsonModule: true,
    skipLibCheck: true,
    ...(purpose === 'type-check' && pickTypeCheckOptions(options)),
    noEmit: true,
  });
  return { program, hasStrictNullChecks: options.strictNullChecks ?? options.strict ?? false };
}

/** The project's own rules for what a type error is. `strict` defaults to false before TypeScript 6. */
function pickTypeCheckOptions(options: ParsedOptions): CompilerOptions {
  const pattern =
    /^(strict|noImplicit|noUnused|noUnchecked|noFallthrough|noPropertyAccess|exactOptional|allowUn|useUnknown|checkJs$|verbatimModuleSyntax$)/;
  return { strict: false, ...Object.fromEntries(Object.entries(options).filter(([name]) => pattern.test(name))) };
}

function findConfigFile(directory: string, fileExists: (file: string) => boolean): string | undefined {
  const parent = path.dirname(directory);
  return (
    CONFIG_FILE_NAMES.map((name) => path.join(directory, name)).find(fileExists) ??
    (parent === directory ? undefined : findConfigFile(parent, fileExists))
  );
}

/** `paths` with absolute targets, and `baseUrl` as the pattern `*`. */
function resolvePathAliases(
  { paths = {}, baseUrl, pathsBasePath }: ParsedOptions,
  configDirectory: string,
): Record<string, string[]> {
  const baseDirectory = baseUrl ?? pathsBasePath ?? configDirectory;
  return Object.fromEntries(
    Object.entries({ ...(baseUrl && { '*': ['*'] }), ...paths }).map(([pattern, targets]) => [
      pattern,
      (targets ?? []).map((target) => path.resolve(baseDirectory, target)),
    ]),
  );
}
