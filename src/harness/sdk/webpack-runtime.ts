// Access from outside the sandbox to the module system of a running bundle.
const MODULE_CACHE = 'globalThis.__webpack_module_cache__';
/** The declaration that the SDK's bundler writes into webpack's runtime, to give each run its own modules. */
const CACHE_DECLARATION = `__webpack_module_cache__ = ${MODULE_CACHE}`;
const RUNTIME_GLOBAL = '__replayCheckWebpack';

export interface WebpackRuntime {
  /** The factory function of each module, by module id. */
  readonly factories: Readonly<Record<string, unknown>>;
  /** Outside a run, the SDK caches a module for the whole context. */
  require(id: string): unknown;
}

/** Returns false for a bundle in which all runs of a context share every module. */
export function hasPerRunModuleCache(code: string): boolean {
  return code.includes(MODULE_CACHE);
}

/** Returns `code` with a global for `getWebpackRuntime`. No line number changes. */
export function exposeWebpackRuntime(code: string): string {
  const index = code.lastIndexOf(CACHE_DECLARATION);
  if (index < 0) return code;
  const getRuntime = '() => ({ factories: __webpack_modules__, require: __webpack_require__ })';
  const declaration = `__webpack_module_cache__ = (globalThis.${RUNTIME_GLOBAL} = ${getRuntime}, ${MODULE_CACHE})`;
  return code.slice(0, index) + declaration + code.slice(index + CACHE_DECLARATION.length);
}

/** Returns `undefined` for a minified bundle. */
export function getWebpackRuntime(context: Record<PropertyKey, unknown>): WebpackRuntime | undefined {
  return (context[RUNTIME_GLOBAL] as (() => WebpackRuntime) | undefined)?.();
}

/** Returns the exports of each module that all runs of `context` share, by module id. Call it outside a run. */
export function listSharedModules(context: Record<PropertyKey, unknown>): Map<string, unknown> {
  const cache = context.__webpack_module_cache__ as Record<string, { exports: unknown } | undefined>;
  const ids = Object.keys(getWebpackRuntime(context)?.factories ?? {});
  return new Map(ids.filter((id) => cache[id]).map((id) => [id, cache[id]?.exports]));
}
