// Bundles in the test's own process, which loads webpack once for all cases.
import { AsyncLocalStorage } from 'node:async_hooks';
import path from 'node:path';
import vm from 'node:vm';
import { bundleBuild } from '../../../dist/harness/bundle/bundle.js';
import { loadSdk } from '../../../dist/harness/sdk/load-sdk.js';
import { locateSdk } from '../../../dist/harness/sdk/locate-sdk.js';

/** Bundles `root/src/workflows.ts`, evaluates the bundle, and returns the module's export `value` as JSON data. */
export async function bundleValue(root, { options = {}, inputs, ...spec } = {}) {
  const build = { name: 'current', root, workflows: path.join(root, 'src/workflows.ts'), ...spec };
  const { code } = await bundleBuild({ build, sdk: loadSdk(locateSdk(build)), options, inputs });
  const globals = { AsyncLocalStorage, TextEncoder, TextDecoder, __webpack_module_cache__: {} };
  return JSON.parse(vm.runInNewContext(`${code}\n;JSON.stringify(__TEMPORAL__.importWorkflows().value)`, globals));
}

export const withHook = (webpackConfigHook) => ({ options: { bundlerOptions: { webpackConfigHook } } });
