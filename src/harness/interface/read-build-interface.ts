import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Build } from '../../core/build.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { type BuildInterface, EMPTY_BUILD_INTERFACE } from '../../core/interface/build-interface.js';
import type { TypeDiagnostic } from './compile-interface.js';
import type { CompilerRequest } from './compiler-thread.js';
import type { BuildEntryPoints } from './workflow-program.js';

type BuildSources = Pick<Build, 'workflows'> & Omit<BuildEntryPoints, 'workflows'>;

/**
 * The declared types of a build, from the cache or from the TypeScript compiler. None of the build's code runs.
 * Type errors and unresolved imports give `any`, and a prebuilt bundle gives an empty interface.
 */
export async function readBuildInterface(build: BuildSources, signal?: AbortSignal): Promise<BuildInterface> {
  const entryPoints = getEntryPoints(build);
  return entryPoints ? runCompilerThread({ entryPoints }, signal) : EMPTY_BUILD_INTERFACE;
}

/**
 * The syntax and type errors in `files` (absolute paths) under the project's strictness options. The project's own
 * compiler may differ in version and libraries, so compare two results and do not expect an empty one.
 */
export async function findTypeErrors(
  build: BuildSources,
  files: readonly string[],
  signal?: AbortSignal,
): Promise<TypeDiagnostic[]> {
  const entryPoints = getEntryPoints(build);
  return entryPoints ? runCompilerThread({ entryPoints, filesToTypeCheck: files }, signal) : [];
}

function getEntryPoints({
  root,
  workflows,
  workerOptions,
  sourceOverrides,
}: BuildSources): BuildEntryPoints | undefined {
  return workflows ? { root, workflows, workerOptions, sourceOverrides } : undefined;
}

async function runCompilerThread<Result>(request: CompilerRequest, signal: AbortSignal | undefined): Promise<Result> {
  // The compiler's API is synchronous. The parent's `execArgv` may hold loaders and flags that a thread rejects.
  const thread = new Worker(new URL('./compiler-thread.js', import.meta.url), { workerData: request, execArgv: [] });
  try {
    const [result] = await once(thread, 'message', { signal });
    return result;
  } catch (error) {
    // The thread stops its compiler process when it is done, which terminating it would prevent.
    thread.on('error', () => {}).unref();
    signal?.throwIfAborted();
    throw new ReplayCheckError(
      'types-unreadable',
      `TypeScript could not read the types of ${request.entryPoints.workflows}: ${getErrorMessage(error)}`,
      {
        next: 'Check that the optional dependencies of the "typescript" package are installed: they hold the compiler.',
        cause: error,
      },
    );
  }
}
