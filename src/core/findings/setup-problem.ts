import type { Finding } from '../finding.js';
import type { Failure } from '../history/history.js';
import { getFailureText } from './task-failed.js';

/** What failed while a payload was prepared for the workflow. `sdk` is the SDK's own handling of an activation. */
export interface PayloadFailure {
  readonly component: 'codec' | 'storage' | 'sdk';
  readonly message: string;
}

const MISSING_AGENTS_GLOBAL =
  /^(EventTarget|Event|CustomEvent|Headers|ReadableStream|structuredClone) is not defined[\s\S]*@openai[\\/]agents/;
const AGENTS_PLUGIN_PACKAGE = '@temporalio/openai-agents';

/** Returns the fix for an error that shows an incomplete build configuration. `packages` are those in the bundle. */
export function suggestSetupFix(
  { message, stack = '' }: { message: string; stack?: string },
  packages: Readonly<Record<string, unknown>>,
): string | undefined {
  const usesAgentsPlugin = Object.hasOwn(packages, AGENTS_PLUGIN_PACKAGE);
  if (usesAgentsPlugin && MISSING_AGENTS_GLOBAL.test(`${message}\n${stack}`))
    return "The OpenAI Agents plugin defines this global, and the bundler was not given the plugin. Use agentsWorkerOptions from 'replay-check/openai-agents' in the module that you pass to --worker-options, or list the plugin under plugins there.";
  if (!message.startsWith('Automatic publicPath is not supported')) return undefined;
  return usesAgentsPlugin
    ? "Pass --worker-options a module that exports agentsWorkerOptions({ plugins: [yourPlugin] }), from 'replay-check/openai-agents'. It sets webpack's resolve.conditionNames to ['require', 'browser', 'default']."
    : "A dynamic import() makes webpack add its chunk loader, which can't run in the sandbox. If your worker loads this bundle, pass its bundlerOptions with --worker-options. Otherwise set webpack's output.asyncChunks to false in bundlerOptions.webpackConfigHook.";
}

/** Detects a failure that says nothing about the history: the bundle throws as it loads, or the build is incomplete. */
export function detectBundleProblem(
  failure: Failure,
  { isImported, packages }: { isImported: boolean; packages: Readonly<Record<string, unknown>> },
  locateError: (stack: string) => Partial<Finding>,
): Finding | undefined {
  const { message, stack } = getFailureText(failure);
  const fix = suggestSetupFix({ message, stack }, packages);
  if (isImported && !fix) return undefined;
  return {
    kind: 'build-problem',
    message: `The workflow bundle ${isImported ? 'is missing part of its configuration' : 'does not load'}: ${message}`,
    fix:
      fix ??
      "If it loads in your worker, pass that worker's plugins, interceptors and bundlerOptions with --worker-options.",
    ...locateError(stack),
  };
}

export function createPayloadFailureFinding({ component, message }: PayloadFailure): Finding {
  switch (component) {
    case 'codec':
      return {
        kind: 'missing-codec',
        message: `A codec can't decode this history: ${message}`,
        fix: 'Check that the codec has the key that these runs were encrypted with.',
      };
    case 'storage':
      return {
        kind: 'missing-codec',
        message: `A payload can't be retrieved from external storage: ${message}`,
        fix: "Pass your worker's dataConverter, with its externalStorage, with --worker-options. Check that its driver can reach the store from here.",
      };
    case 'sdk':
      return {
        kind: 'build-problem',
        message: `The SDK failed before it ran any workflow code: ${message}`,
        fix: "Check the dataConverter in the worker options against your worker's.",
      };
  }
}
