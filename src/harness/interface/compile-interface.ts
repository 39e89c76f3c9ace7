import path from 'node:path';
import { API } from 'typescript/sync';
import type { BuildInterface } from '../../core/interface/build-interface.js';
import { type CompilerInput, createInputRecorder } from './compiler-inputs.js';
import { extractBuildInterface } from './extract-interface.js';
import { type BuildEntryPoints, createWorkflowProgram } from './workflow-program.js';

export interface CompiledInterface {
  readonly buildInterface: BuildInterface;
  readonly inputs: readonly CompilerInput[];
}

/** Runs the TypeScript compiler on a build. It blocks its thread until the compiler is done. */
export function compileBuildInterface(entryPoints: BuildEntryPoints): CompiledInterface {
  const { callbacks, fileExists, listInputs } = createInputRecorder(entryPoints.sourceOverrides);
  using api = new API({ cwd: entryPoints.root, fs: callbacks });
  const buildInterface = extractBuildInterface(createWorkflowProgram(api, entryPoints, fileExists), entryPoints);
  return { buildInterface, inputs: listInputs() };
}

export interface TypeDiagnostic {
  /** An absolute path. */
  readonly file: string;
  readonly line: number;
  /** The number in `TS2322`. */
  readonly code: number;
  readonly message: string;
}

/** The syntax and type errors of `files`. A file that the build does not import has none. */
export function compileDiagnostics(entryPoints: BuildEntryPoints, files: readonly string[]): TypeDiagnostic[] {
  const { callbacks, fileExists } = createInputRecorder(entryPoints.sourceOverrides);
  using api = new API({ cwd: entryPoints.root, fs: callbacks });
  const { program } = createWorkflowProgram(api, entryPoints, fileExists, 'type-check');
  return files.flatMap((file) => {
    const sourceFile = program.getSourceFile(file);
    if (!sourceFile) return [];
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ pos, code, text }) => ({
        file: path.resolve(file),
        line: sourceFile.getLineAndCharacterOfPosition(pos).line + 1,
        code,
        message: text,
      }),
    );
  });
}
