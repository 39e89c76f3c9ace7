import path from 'node:path';
import vm from 'node:vm';
import type { Worker, WorkerOptions } from '@temporalio/worker';
import { ReplayCheckError } from '../../core/error.js';
import { runWorkflowCode } from '../process/watchdog.js';
import type { Bundle } from './bundle-file.js';
import type {
  Activator,
  GlobalHandlers,
  SdkWorker,
  SdkWorkerClass,
  SdkWorkflow,
  WorkflowCreateOptions,
  WorkflowCreator,
} from './internals.js';
import { interceptPatchCalls, type PatchCallResult } from './run-observer.js';
import { SourceMap } from './source-map.js';
import { exposeWebpackRuntime } from './webpack-runtime.js';
import type { LoadedBuild } from './worker-options.js';

/** The SDK's timeout for one call into workflow code, outside debug mode. */
const DEFAULT_EXECUTION_TIMEOUT = '5s';
/** The default of 10 frames seldom reaches from inside a package to the user's code. */
const STACK_TRACE_LIMIT = 30;
const IMPORT_HOOK = '__replayCheckImported';

/** Reports that the workflows module has loaded. It follows the bundle's last line, so no line number changes. */
const IMPORT_HOOK_CODE = `
;__TEMPORAL__ = ((bundle) => ({
  ...bundle,
  importWorkflows() {
    const workflows = bundle.importWorkflows();
    ${IMPORT_HOOK}(workflows);
    return workflows;
  },
}))(__TEMPORAL__);
`;

export const IS_DEBUGGED = process.execArgv.some((flag) => flag.startsWith('--inspect'));

export interface SandboxHooks {
  /**
   * Use an ordinary global object. Node otherwise intercepts each access to a global, which makes it about 100 times
   * slower. With this option, a task's duration says nothing about its duration on a worker.
   */
  readonly plainGlobals?: boolean;
  /** Receives each new context before the bundle runs in it. Name any global that it defines `__replayCheck…`. */
  onContext?(context: vm.Context): void;
  /** May change the run's `info` before the workflows module loads. */
  beforeCreate?(options: WorkflowCreateOptions): WorkflowCreateOptions;
  /** The workflows module has loaded, whether or not it exports the run's type. */
  onImport?(workflows: Record<string, unknown>): void;
  onCreate?(workflow: SdkWorkflow): void;
  /** Receives each call of `patched` or `deprecatePatch`, with its result. */
  onPatchCall?(activator: Activator, call: PatchCallResult): void;
}

export interface Sandbox {
  /** The SDK's `Worker`, which runs this build's bundle in the current thread, under the watchdog. */
  readonly Worker: typeof Worker;
  /** The build's options for that class. Plugins have already configured them, and keep only `runWorker`. */
  readonly options: Partial<WorkerOptions>;
  readonly sourceMap: SourceMap;
  readonly executionTimeoutMs: number;
  /** Returns another creator like `worker.workflowCreator`, with a new context. */
  createWorkflowCreator(worker: SdkWorker): Promise<WorkflowCreator>;
}

export function createUnsupportedSdkError(loaded: LoadedBuild, reason: string): ReplayCheckError {
  return new ReplayCheckError(
    'sdk-not-supported',
    `replay-check does not support the internals of SDK ${loaded.sdk.version}: ${reason}.`,
    { next: 'Upgrade replay-check.' },
  );
}

/** The SDK's workflow sandbox, with the build's patch overrides and without the promise hook of stack trace queries. */
export function createSandbox(loaded: LoadedBuild, bundle: Bundle, hooks: SandboxHooks): Sandbox {
  const { sdk, build } = loaded;
  const filename = path.join(build.root, 'workflow-bundle.js');
  const sourceMap = new SourceMap(bundle, build.root, filename);
  const { msToNumber } = sdk.require<typeof import('@temporalio/common')>('@temporalio/common');
  const { workflowsPath, workflowBundle, bundlerOptions, isolateExecutionTimeout, plugins, ...otherOptions } =
    loaded.options as WorkerOptions & { isolateExecutionTimeout?: number };
  const executionTimeoutMs = msToNumber(isolateExecutionTimeout ?? DEFAULT_EXECUTION_TIMEOUT);

  const { globalHandlers } = sdk.require<{ globalHandlers: GlobalHandlers }>('./lib/workflow/vm-shared.js');
  // The promise hook captures a stack for every promise. An unhandled rejection is attributed to its run without it.
  globalHandlers.setPromiseHook = () => {};
  globalHandlers.addWorkflowBundle = async () => {};
  globalHandlers.overridePrepareStackTrace = () => sourceMap.mapErrorStacks();
  interceptContextCreation(hooks);

  const mapComment = IS_DEBUGGED
    ? `//# sourceMappingURL=data:application/json;base64,${Buffer.from(bundle.map).toString('base64')}`
    : '';
  const sandboxBundle = {
    code: exposeWebpackRuntime(bundle.code) + IMPORT_HOOK_CODE + mapComment,
    filename,
    sourceMap: { version: 3, sources: [], names: [], mappings: '' },
  };

  const BaseWorker = sdk.worker.Worker as unknown as SdkWorkerClass;
  class SandboxedWorker extends BaseWorker {
    static async getOrCreateBundle(): Promise<object> {
      return sandboxBundle;
    }

    static override async createWorkflowCreator(
      ...args: Parameters<SdkWorkerClass['createWorkflowCreator']>
    ): Promise<WorkflowCreator> {
      const creator = await BaseWorker.createWorkflowCreator(...args);
      const createWorkflow = creator.createWorkflow.bind(creator);
      creator.isolateExecutionTimeoutMs = undefined;
      creator.createWorkflow = async (options) => {
        const workflow = await runWorkflowCode(executionTimeoutMs, () =>
          createWorkflow(hooks.beforeCreate?.(options) ?? options),
        );
        const { activator } = workflow;
        if (typeof activator?.patchInternal !== 'function')
          throw createUnsupportedSdkError(loaded, 'Activator.patchInternal is missing');
        const activate = workflow.activate.bind(workflow);
        // All workflow code of an activation runs before the first `await` in `activate`.
        workflow.activate = (activation) => runWorkflowCode(executionTimeoutMs, () => activate(activation));
        interceptPatchCalls(activator, build, (call) => hooks.onPatchCall?.(activator, call));
        hooks.onCreate?.(workflow);
        return workflow;
      };
      return creator;
    }
  }

  const runHooks = (plugins ?? []).map((plugin) => ({ name: plugin.name, runWorker: plugin.runWorker?.bind(plugin) }));
  return {
    Worker: SandboxedWorker as unknown as typeof Worker,
    // Debug mode keeps workflows in this thread. The empty bundle only tells the SDK that there are workflows.
    options: { ...otherOptions, plugins: runHooks, debugMode: true, workflowBundle: { code: '' } },
    sourceMap,
    executionTimeoutMs,
    createWorkflowCreator: ({ options, logger }) =>
      SandboxedWorker.createWorkflowCreator(sandboxBundle, options, logger),
  };
}

function interceptContextCreation(hooks: SandboxHooks): void {
  const { createContext } = vm;
  vm.createContext = (globals, options) => {
    if (options?.microtaskMode !== 'afterEvaluate') return createContext(globals, options);
    const context = createContext(hooks.plainGlobals ? vm.constants.DONT_CONTEXTIFY : {}, options);
    Object.defineProperties(context, {
      ...Object.getOwnPropertyDescriptors(Object(globals)),
      [IMPORT_HOOK]: { value: (workflows: Record<string, unknown>) => hooks.onImport?.(workflows) },
    });
    vm.runInContext(`Error.stackTraceLimit = ${STACK_TRACE_LIMIT}`, context);
    hooks.onContext?.(context);
    return context;
  };
}
