import type { Build } from '../../core/build.js';
import type { HistoryAnalysis } from '../../core/check/history-analysis.js';
import { type ProbedReplay, wasReplayed } from '../../core/patches/patch-usage.js';
import { createReplayService, type ReplayService } from '../replay/replay-service.js';
import type { Bundle } from '../sdk/bundle-file.js';
import { ProbeHook } from '../sdk/probe-hook.js';
import { type InstrumentOptions, instrumentBundle } from './instrument.js';

/** What a process can do with a history that has replayed to its end. */
export interface ReplayContext {
  readonly analysis: HistoryAnalysis;
  readonly probeHook: ProbeHook;
  /** The sandbox reads this object for each run, so a change to its patch settings applies to `replayAgain`. */
  readonly build: Build;
  replayAgain(): Promise<HistoryAnalysis>;
}

/** A replay service with probes in its bundle. The result of `extendAnalysis` joins the analysis of each complete replay. */
export function createInstrumentedService(
  options: InstrumentOptions,
  extendAnalysis?: (context: ReplayContext) => Promise<Partial<ProbedReplay>>,
): ReplayService {
  const service = createReplayService();
  const probeHook = new ProbeHook();
  let build: Build;
  let instrumentedBundle: Bundle | undefined;

  return {
    ...service,
    load(loadedBuild) {
      build = loadedBuild;
      return service.load(build);
    },
    async bundle() {
      const bundled = await service.bundle();
      const { bundle, outline } = instrumentBundle(bundled.bundle, build.root, options);
      instrumentedBundle = bundle;
      return { ...bundled, bundle, outline };
    },
    start: (settings, bundle) => service.start(settings, bundle ?? instrumentedBundle),
    // The executed probes go back with each response, so a process that crashes loses none.
    async analyze(...request) {
      probeHook.takeExecutedProbes();
      const response = await service.analyze(...request);
      if (!('analysis' in response) || !wasReplayed(response.analysis)) return response;
      const { analysis } = response;
      const executedProbes = probeHook.takeExecutedProbes();
      const replayAgain = async (): Promise<HistoryAnalysis> =>
        ((await service.analyze(...request)) as typeof response).analysis;
      const extension = await extendAnalysis?.({ analysis, probeHook, build, replayAgain });
      const probedReplay: ProbedReplay = { ...analysis, executedProbes, ...extension };
      return { ...response, analysis: probedReplay };
    },
  };
}
