// The SDK evaluates every module again for each run. For zod, and for a module that only defines schemas, that is most
// of the time of a short replay. Runs can share these modules, provided that their state is restored after each run.
import type { WorkflowCreator } from './internals.js';
import { getWebpackRuntime, listSharedModules } from './webpack-runtime.js';

const SHAREABLE_MODULE = /node_modules\/(zod\/|@openai\/agents-core\/dist\/types\/protocol\.m?js$)/;
/** Zod 4 keeps its config and its registry in globals with this prefix. */
const ZOD_GLOBAL_PREFIX = '__zod';

/** Zod 3 keeps its error map in a module variable, which no snapshot can reach. */
interface ErrorMapModule {
  getErrorMap?(): unknown;
  setErrorMap?(errorMap: unknown): void;
}

export function isShareableModule(id: string): boolean {
  return SHAREABLE_MODULE.test(id);
}

/**
 * Loads the modules `ids` once for all later runs of `creator`, and returns their exports. Call it outside a run.
 * Returns `undefined` if they import a module that is not shareable, which leaves the context unusable.
 */
export function shareModules(
  { _context: context = {}, pristineObj = {} }: WorkflowCreator,
  ids: readonly string[],
): unknown[] | undefined {
  const listZodGlobals = (): string[] => Object.keys(context).filter((key) => key.startsWith(ZOD_GLOBAL_PREFIX));
  // The previous run's globals are still set, and zod would adopt them.
  for (const key of listZodGlobals()) delete context[key];
  const previousModules = listSharedModules(context);
  const runtime = getWebpackRuntime(context);
  for (const id of ids) runtime?.require(id);
  for (const key of listZodGlobals()) pristineObj[key] = Object.getOwnPropertyDescriptor(context, key) ?? {};

  const modules = [...listSharedModules(context)].filter(([id]) => !previousModules.has(id));
  return modules.every(([id]) => isShareableModule(id)) ? modules.map(([, exports]) => exports) : undefined;
}

/** Returns a function that resets the error map of each zod 3 in `modules` to its current value. */
export function saveErrorMaps(modules: readonly unknown[]): () => void {
  const errorMaps = new Map(
    (modules as ErrorMapModule[]).map((exports) => [exports.setErrorMap, exports.getErrorMap] as const),
  );
  const saved = [...errorMaps].map(([setErrorMap, getErrorMap]) => ({
    setErrorMap,
    getErrorMap,
    errorMap: getErrorMap?.(),
  }));
  return () => {
    for (const { setErrorMap, getErrorMap, errorMap } of saved) {
      if (getErrorMap?.() !== errorMap) setErrorMap?.(errorMap);
    }
  };
}
