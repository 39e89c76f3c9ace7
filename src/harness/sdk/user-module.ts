import { pathToFileURL } from 'node:url';
import { registerPresetResolver } from './preset-resolver.js';

let areHooksRegistered = false;

/**
 * Imports a TypeScript, ESM or CommonJS module of the user's, and returns its default export. The hooks stay registered,
 * because the SDK later `require`s converters by path. `onFile` receives the URL of each ES module that is loaded.
 */
export async function importDefaultExport(file: string, onFile?: (url: string) => void): Promise<unknown> {
  if (!areHooksRegistered) {
    areHooksRegistered = true;
    const [esm, cjs] = await Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')]);
    cjs.register();
    esm.register({ onImport: onFile });
    registerPresetResolver();
  }
  return unwrapDefaultExport(await import(pathToFileURL(file).href));
}

/** In a CommonJS project the default export arrives wrapped twice. */
export function unwrapDefaultExport(module: { default?: unknown }): unknown {
  const exported = module.default as { __esModule?: boolean; default?: unknown } | undefined;
  return exported?.__esModule ? exported.default : exported;
}
