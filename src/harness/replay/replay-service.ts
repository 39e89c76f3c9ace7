import type { SerializationContext } from '@temporalio/common';
import type { Build, BuildContents } from '../../core/build.js';
import { createFailedAnalysis, type HistoryAnalysis, UNKNOWN_RUN } from '../../core/check/history-analysis.js';
import { getErrorMessage, type Problem, ReplayCheckError } from '../../core/error.js';
import { createPayloadFailureFinding, suggestSetupFix } from '../../core/findings/setup-problem.js';
import type { HistorySource, Payload } from '../../core/history/history.js';
import { bundleBuild } from '../bundle/bundle.js';
import { encodeHistory } from '../history/encode.js';
import { isProblem, readSource } from '../history/read.js';
import { BUNDLE_TIMEOUT_MS, LOAD_TIMEOUT_MS, reportProgress, runWithStallTimeout } from '../process/watchdog.js';
import { describeBuildContents } from '../sdk/build-contents.js';
import type { Bundle } from '../sdk/bundle-file.js';
import { ReplayWorker } from '../sdk/replay-worker.js';
import { type LoadedBuild, loadBuild } from '../sdk/worker-options.js';
import { type CapturedAnalysis, HistoryAnalyzer } from './history-analyzer.js';
import { createRemoteCodec } from './remote-codec.js';
import type { AnalyzeOptions, ReplaySettings } from './replay-settings.js';

/** The worker options that the parent process needs, such as to find the build's runs on a server. */
export interface WorkerSummary extends Pick<LoadedBuild, 'deployment' | 'defaultVersioningBehavior'> {
  readonly taskQueue: string | undefined;
  readonly namespace: string | undefined;
  /** Absent if the options register no activities. */
  readonly activityNames?: readonly string[] | undefined;
  readonly hasPayloadConverter?: boolean;
  readonly failureErrorTypes?: unknown;
}

export interface BundledBuild {
  readonly bundle: Bundle;
  readonly contents: BuildContents;
  /** The modules that the worker options loaded, and the prebuilt bundle that they name. */
  readonly optionFiles: readonly string[];
  readonly worker: WorkerSummary;
}

export type AnalyzeResponse =
  /** Only the first response that knows `workflowTypes` has them. */
  | { readonly type: 'examined'; readonly analysis: CapturedAnalysis; readonly workflowTypes?: readonly string[] }
  /** The source contains several histories, which the parent distributes over the pool. */
  | { readonly type: 'several'; readonly parts: readonly (HistorySource | HistoryAnalysis)[] };

export interface PayloadBatch {
  readonly payloads: readonly Payload[];
  readonly context: SerializationContext;
}

export type ReplayService = {
  load(build: Build): Promise<WorkerSummary>;
  bundle(): Promise<BundledBuild>;
  /** `bundle` defaults to the one that this process created. */
  start(settings: ReplaySettings, bundle?: Bundle): Promise<void>;
  analyze(source: HistorySource, options: AnalyzeOptions): Promise<AnalyzeResponse>;
  /** Returns the names of the functions that the workflows module exports, `default` included. */
  listWorkflowTypes(): Promise<string[]>;
  /** Applies the build's external storage and codecs, and the codec server. A failure is returned, not thrown. */
  decodePayloads(batches: readonly PayloadBatch[]): Promise<Payload[][] | Problem>;
};

/** Returns the methods that a build's replay process serves. */
export function createReplayService(): ReplayService {
  let loaded: LoadedBuild;
  let ownBundle: Bundle;
  let optionFiles: string[];
  let worker: ReplayWorker;
  let analyzer: HistoryAnalyzer;
  let hasSentTypes = false;

  return {
    async load(build) {
      loaded = await runWithStallTimeout(LOAD_TIMEOUT_MS, () => loadBuild(build, 'replay'));
      // Bundling loads more modules, but only with a cold cache, so the list is taken before it.
      optionFiles = loaded.inputs?.listFiles() ?? [];
      return summarizeWorker(loaded);
    },

    async bundle() {
      ownBundle = await runWithStallTimeout(BUNDLE_TIMEOUT_MS, () => bundleBuild(loaded));
      const { workflowBundle } = loaded.options;
      const bundleFiles = workflowBundle && 'codePath' in workflowBundle ? [workflowBundle.codePath] : [];
      return {
        bundle: ownBundle,
        contents: describeBuildContents(loaded, ownBundle),
        optionFiles: [...optionFiles, ...bundleFiles],
        worker: summarizeWorker(loaded),
      };
    },

    async start(settings, bundle = ownBundle) {
      try {
        const extraCodecs = settings.remoteCodec ? [createRemoteCodec(settings.remoteCodec)] : [];
        worker = new ReplayWorker(loaded, bundle, extraCodecs);
        await runWithStallTimeout(LOAD_TIMEOUT_MS, () => worker.start());
      } catch (cause) {
        if (cause instanceof ReplayCheckError) throw cause;
        const message = getErrorMessage(cause);
        throw new ReplayCheckError('worker-failed', `The SDK refuses this build: ${message}`, {
          cause,
          next:
            suggestSetupFix({ message }, bundle.packages) ??
            'Check the worker options, and that a worker starts with this bundle.',
        });
      }
      analyzer = new HistoryAnalyzer(worker, loaded, bundle, settings);
    },

    async analyze(source, options) {
      const entries = readSource(source);
      const [entry] = entries;
      if (entries.length !== 1 || !entry) return { type: 'several', parts: splitSource(source, entries) };
      if (isProblem(entry))
        return { type: 'examined', analysis: createFailedAnalysis(UNKNOWN_RUN, 'unreadable-history', entry) };
      const analysis = await analyzer.analyze(entry, source, options);
      if (hasSentTypes || worker.workflows.size === 0) return { type: 'examined', analysis };
      hasSentTypes = true;
      return { type: 'examined', analysis, workflowTypes: [...worker.workflows.keys()].sort() };
    },

    async listWorkflowTypes() {
      await worker.importWorkflows().catch((cause) => {
        throw new ReplayCheckError('worker-failed', `The workflow bundle does not load: ${getErrorMessage(cause)}`, {
          cause,
          next: "If it loads in your worker, pass that worker's plugins, interceptors and bundlerOptions with --worker-options.",
        });
      });
      return [...worker.workflows.keys()].sort();
    },

    async decodePayloads(batches) {
      const { codecs } = worker;
      codecs.reset();
      const results: Payload[][] = [];
      try {
        for (const { payloads, context } of batches) {
          results.push(await codecs.decode(payloads, context));
          reportProgress();
        }
        return results;
      } catch (error) {
        if (!codecs.failure) throw error;
        const { kind, message, fix } = createPayloadFailureFinding(codecs.failure);
        return { code: kind, message, next: fix };
      }
    },
  };
}

function summarizeWorker({ options, deployment, defaultVersioningBehavior }: LoadedBuild): WorkerSummary {
  return {
    deployment,
    defaultVersioningBehavior,
    taskQueue: options.taskQueue || undefined,
    namespace: options.namespace,
    failureErrorTypes: options.workflowFailureErrorTypes,
    activityNames: options.activities && Object.keys(options.activities),
    hasPayloadConverter: Boolean(options.dataConverter?.payloadConverterPath),
  };
}

/** Returns a source for each history in `entries`, and an analysis for each problem. */
function splitSource(
  source: HistorySource,
  entries: ReturnType<typeof readSource>,
): (HistorySource | HistoryAnalysis)[] {
  const { file, bytes, ...metadata } = source as HistorySource & { file?: string; bytes?: Uint8Array };
  return entries.map((entry) => {
    if (isProblem(entry)) return createFailedAnalysis(UNKNOWN_RUN, 'unreadable-history', entry);
    const { workflowId, runId, lossy, events } = entry;
    return { ...metadata, workflowId, runId, lossy, bytes: Uint8Array.from(encodeHistory(events)) };
  });
}
