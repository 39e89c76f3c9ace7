import type { Client, Connection } from '@temporalio/client';
import type { NativeConnection, WorkerOptions } from '@temporalio/worker';
import { type ParsedConfig, parseConfig } from '../../core/config/config.js';
import type { ScenarioConfig } from '../../core/config/recording-config.js';
import { selectWorkerConfig } from '../../core/config/workers.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { WORKER_IDENTITY } from '../../core/golden/machine-details.js';
import { isSdkPatch } from '../../core/patches/patch-call-site.js';
import type { ActivityCall } from '../../core/rehearsal/activity-calls.js';
import type { CallOutcome } from '../../core/rehearsal/report.js';
import { bundleBuild } from '../bundle/bundle.js';
import { BUNDLE_TIMEOUT_MS, LOAD_TIMEOUT_MS, runWithStallTimeout } from '../process/watchdog.js';
import { STEP_HEADER, WORKER_HOST_HEADER } from '../proxy/headers.js';
import { describeBuildContents } from '../sdk/build-contents.js';
import type { Bundle } from '../sdk/bundle-file.js';
import { isVersionAtLeast } from '../sdk/locate-sdk.js';
import { createSandbox, type Sandbox } from '../sdk/sandbox.js';
import { importDefaultExport } from '../sdk/user-module.js';
import { type LoadedBuild, loadBuild, MIN_PATCH_CALLBACK_SDK_VERSION } from '../sdk/worker-options.js';
import { awaitOutcome, createClient, sendStep, startWorkflow } from './client.js';
import { PatchCallLog } from './patch-call-log.js';
import type { LiveConfig, LiveService } from './protocol.js';
import { createScenarioActivities } from './scenario-activities.js';

/** An activity learns of its cancellation only from the response to a heartbeat. */
const HEARTBEAT_INTERVAL_MS = 50;
const MAX_CACHED_WORKFLOWS = 200;

interface NamespaceState {
  readonly address: string;
  readonly client: Client;
  readonly connectionsByHostId: Map<string, Promise<NativeConnection>>;
  readonly updateResultsByStep: Map<number, Promise<CallOutcome>>;
  readonly activityCalls: ActivityCall[];
  patchCalls: PatchCallLog;
  scenario: ScenarioConfig;
  declinedPatches: readonly string[];
}

/** The workers and clients of one build. Each namespace has its own, connected to that namespace's proxy. */
export function createLiveService(): LiveService {
  let loaded: LoadedBuild;
  let bundle: Bundle;
  let sandbox: Sandbox;
  let scenarios: NonNullable<ParsedConfig['scenarios']>;
  let realActivities: LiveConfig['realActivities'];
  const workerFailure = Promise.withResolvers<never>();
  workerFailure.promise.catch(() => {});
  const namespaces = new Map<string, NamespaceState>();
  const getNamespaceState = (namespace: string): NamespaceState => namespaces.get(namespace) as NamespaceState;
  const isUserPatch = (id: string): boolean => !isSdkPatch(id) && !loaded.build.ungate?.includes(id);
  const createWorkerError = (cause: unknown): Error =>
    new ReplayCheckError('worker-failed', `The worker of ${loaded.build.name} failed: ${getErrorMessage(cause)}`, {
      next: 'Check the worker options, and that a worker starts with this bundle.',
    });

  return {
    async load(build, config) {
      await runWithStallTimeout(LOAD_TIMEOUT_MS, async () => {
        const { source, workerName } = config;
        loaded = await loadBuild(build, 'live');
        const parsedConfig = parseConfig(typeof source === 'string' ? await importDefaultExport(source) : source, '');
        scenarios = selectWorkerConfig(parsedConfig, workerName).scenarios ?? {};
        realActivities = config.realActivities;
      });
      bundle = await runWithStallTimeout(BUNDLE_TIMEOUT_MS, () => bundleBuild(loaded));
      sandbox = createSandbox(loaded, bundle, {
        onPatchCall(activator, { id, deprecated, taken }) {
          if (!deprecated && isUserPatch(id))
            namespaces.get(activator.info.namespace)?.patchCalls.recordCall(activator, id, taken);
        },
      });
      const { taskQueue, dataConverter, activities = {} } = loaded.options;
      return {
        contents: describeBuildContents(loaded, bundle),
        taskQueue: taskQueue || undefined,
        hasCodec: Boolean(dataConverter?.payloadCodecs?.length),
        activities: Object.keys(activities),
        canDecline: isVersionAtLeast(loaded.sdk.version, MIN_PATCH_CALLBACK_SDK_VERSION),
      };
    },

    async findPatchesInCode() {
      const [{ BundleIndex }, { findPatchCalls }] = await Promise.all([
        import('../static-analysis/bundle-index.js'),
        import('../static-analysis/patch-calls.js'),
      ]);
      const callSites =
        findPatchCalls(new BundleIndex(bundle.code))?.filter(
          ({ certain, computed, id }) => certain && !computed && isUserPatch(id),
        ) ?? [];
      const listPatchIds = (functionName: string): string[] =>
        callSites.filter(({ call }) => call === functionName).map(({ id }) => id);
      return { patched: listPatchIds('patched'), deprecated: listPatchIds('deprecatePatch') };
    },

    assignScenario({ namespace, address, scenarioName, declinedPatches }) {
      const assignment = { scenario: scenarios[scenarioName] as ScenarioConfig, declinedPatches };
      const state = namespaces.getOrInsertComputed(namespace, () => ({
        ...assignment,
        address,
        client: createClient(loaded, address, namespace),
        connectionsByHostId: new Map(),
        updateResultsByStep: new Map(),
        activityCalls: [],
        patchCalls: new PatchCallLog(),
      }));
      Object.assign(state, assignment);
    },

    async startWorker({ namespace, taskQueue, hostId, useCache }) {
      const state = getNamespaceState(namespace);
      const userCallback = sandbox.options.patchActivationCallback;
      const connection = state.connectionsByHostId.getOrInsertComputed(hostId, () =>
        loaded.sdk.worker.NativeConnection.connect({
          address: state.address,
          metadata: { [WORKER_HOST_HEADER]: hostId },
        }),
      );
      try {
        const worker = await sandbox.Worker.create({
          ...sandbox.options,
          connection: await connection,
          namespace,
          taskQueue,
          identity: WORKER_IDENTITY,
          maxCachedWorkflows: useCache ? MAX_CACHED_WORKFLOWS : 0,
          maxConcurrentWorkflowTaskPolls: 2,
          maxConcurrentActivityTaskPolls: 2,
          enableNonLocalActivities: true,
          defaultHeartbeatThrottleInterval: HEARTBEAT_INTERVAL_MS,
          maxHeartbeatThrottleInterval: HEARTBEAT_INTERVAL_MS,
          activities: createScenarioActivities(loaded, {
            scenarios: Object.values(scenarios),
            realActivities,
            getCurrentScenario: () => state.scenario,
            onCall: (call) => state.activityCalls.push(call),
          }),
          patchActivationCallback: (input) =>
            !state.declinedPatches.includes(input.patchId) && (userCallback ? userCallback(input) : true),
        } satisfies WorkerOptions);
        worker.run().catch((cause) => workerFailure.reject(createWorkerError(cause)));
      } catch (cause) {
        throw createWorkerError(cause);
      }
    },

    async startWorkflow(namespace, workflowId, taskQueue) {
      const { client, scenario } = getNamespaceState(namespace);
      try {
        await startWorkflow(client, scenario, { workflowId, taskQueue });
      } catch (error) {
        throw new ReplayCheckError('scenario-not-started', getErrorMessage((error as Error).cause ?? error));
      }
    },

    sendStep(namespace, workflowId, stepIndex, token) {
      const { client, scenario, updateResultsByStep } = getNamespaceState(namespace);
      const step = scenario.steps?.[stepIndex] ?? {};
      const send = (): Promise<unknown> =>
        sendStep(client, workflowId, step, (result) => updateResultsByStep.set(stepIndex, awaitOutcome(result)));
      const connection = client.connection as Connection;
      return awaitOutcome(step.run ? connection.withMetadata({ [STEP_HEADER]: token }, send) : send());
    },

    getUpdateResult: (namespace, stepIndex) =>
      getNamespaceState(namespace).updateResultsByStep.get(stepIndex) as Promise<CallOutcome>,

    getWorkflowResult: (namespace, workflowId, runId) =>
      awaitOutcome(
        getNamespaceState(namespace).client.workflow.getHandle(workflowId, runId, { followRuns: false }).result(),
      ),

    drainCallLog(namespace) {
      const state = getNamespaceState(namespace);
      const patches = state.patchCalls.summarize();
      state.patchCalls = new PatchCallLog();
      return { patches, activities: state.activityCalls.splice(0) };
    },

    waitForFailure: () => workerFailure.promise,
  };
}
