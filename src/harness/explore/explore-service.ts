import type { Build } from '../../core/build.js';
import type { ObservationRequest, RunObservation, RunPrefix } from '../../core/continuation/run-observation.js';
import type { ExportedRun, GeneratedRun, RunTrace, SearchContext } from '../../core/exploration/generated-run.js';
import type { RunChoices } from '../../core/simulation/choices.js';
import { LOAD_TIMEOUT_MS, reportProgress, runWithStallTimeout } from '../process/watchdog.js';
import type { Bundle } from '../sdk/bundle-file.js';
import { readKnownCoreFlags } from '../sdk/core-flags.js';
import { DirectWorker } from '../sdk/direct-worker.js';
import { type LoadedBuild, loadBuild } from '../sdk/worker-options.js';
import { ProbeRecorder } from './probe-recorder.js';
import { type ExecutorSettings, RunExecutor } from './run-executor.js';

/**
 * The flags that core records in a first workflow task, where it defines them: id and type checks, the upsert of
 * patch ids, closing commands last, and Nexus checks. Every supported SDK has the first three.
 */
const RECORDED_CORE_FLAGS = [1, 2, 3, 4];
const UNIVERSAL_CORE_FLAGS = new Set([1, 2, 3]);

export interface ExplorerSetup extends Omit<ExecutorSettings, 'sdkVersion' | 'coreFlags'> {
  /** With probes. */
  readonly bundle: Bundle;
  readonly probeCount: number;
}

export type ExploreService = {
  load(build: Build): Promise<void>;
  start(setup: ExplorerSetup): Promise<void>;
  /** A run that a server or the payload converter would refuse is `undefined`. */
  generateRuns(context: SearchContext, batch: readonly RunChoices[]): Promise<(GeneratedRun | undefined)[]>;
  replayRuns(runs: readonly RunPrefix[]): Promise<RunTrace[]>;
  exportRun(context: SearchContext, choices: RunChoices, omitsFailedTask: boolean): Promise<ExportedRun>;
  observeRuns(context: SearchContext, requests: readonly ObservationRequest[]): Promise<RunObservation[]>;
};

/** What a build's explorer process does for its parent. */
export function createExploreService(): ExploreService {
  let loaded: LoadedBuild;
  let worker: DirectWorker;
  let executor: RunExecutor;

  /** Runs are executed one at a time, since they share the probes. */
  async function mapSequentially<Item, Output>(
    items: readonly Item[],
    map: (item: Item) => Promise<Output>,
  ): Promise<Output[]> {
    const outputs: Output[] = [];
    worker.startBatch();
    for (const item of items) {
      outputs.push(await map(item));
      reportProgress();
    }
    return outputs;
  }

  return {
    async load(build) {
      loaded = await runWithStallTimeout(LOAD_TIMEOUT_MS, () => loadBuild(build, 'replay'));
    },
    async start({ bundle, probeCount, ...settings }) {
      const probes = new ProbeRecorder(probeCount);
      worker = new DirectWorker(loaded, bundle, (context) => probes.defineGlobals(context));
      await runWithStallTimeout(LOAD_TIMEOUT_MS, () => worker.start());
      probes.takeFeedback();
      const knownFlags = readKnownCoreFlags(loaded.sdk) ?? UNIVERSAL_CORE_FLAGS;
      const coreFlags = RECORDED_CORE_FLAGS.filter((flag) => knownFlags.has(flag));
      executor = new RunExecutor(worker, probes, { ...settings, sdkVersion: loaded.sdk.version, coreFlags });
    },
    generateRuns: (context, batch) => mapSequentially(batch, (choices) => executor.generateRun(context, choices)),
    replayRuns: (runs) => mapSequentially(runs, (run) => executor.replayRun(run)),
    exportRun(...args) {
      worker.startBatch();
      return executor.exportRun(...args);
    },
    observeRuns: (context, requests) => mapSequentially(requests, (request) => executor.observeRun(context, request)),
  };
}
