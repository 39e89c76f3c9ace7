import { toProblem } from '../../core/error.js';
import { countRuns, findHistoryProblems, toRunReference } from '../../core/patches/history-basis.js';
import { computePatchEntries, isBlockedOnlyByGoldens, type Ledger } from '../../core/patches/ledger.js';
import { toCallLocations } from '../../core/patches/patch-call-site.js';
import { PatchStatisticsCollector } from '../../core/patches/patch-statistics.js';
import {
  type InstrumentedReplayOptions,
  type InstrumentedReplaySummary,
  readBundleOutline,
  replayInstrumented,
  selectTargetBuild,
} from '../coverage/instrumented-replay.js';
import { isServerInputRequested } from '../input/input.js';
import { listGoldenFiles } from '../patches/golden-files.js';
import { formatRetireCommand } from '../patches/retire-command.js';
import { findUnusedWorkflowTypes } from '../patches/unused-workflow-types.js';
import { loadProject, planBuilds } from '../project/project.js';

const PATCHES_PROCESS = new URL('../patches/patches-process.js', import.meta.url);

export interface PatchesOptions extends InstrumentedReplayOptions {
  /** Take each proven step in the source files. */
  readonly write?: boolean | undefined;
}

/** Each patch in a build or its histories, and its next step. It prints nothing, and rejects only if it can't start. */
export async function patches(options: PatchesOptions = {}): Promise<Ledger> {
  const project = await loadProject(options);
  const plannedBuilds = planBuilds(project, options);
  const baseline = plannedBuilds.find(({ role }) => role === 'baseline');
  const abortController = new AbortController();
  const signal = AbortSignal.any([abortController.signal, ...(options.signal ? [options.signal] : [])]);
  const baselineOutlinePromise =
    baseline && readBundleOutline(project, baseline, PATCHES_PROCESS, { ...options, signal }).catch(toProblem);

  try {
    const collector = new PatchStatisticsCollector();
    const goldens = await listGoldenFiles(project);
    const collectStatistics = (input: Parameters<typeof replayInstrumented>[3]): Promise<InstrumentedReplaySummary> =>
      replayInstrumented(
        project,
        selectTargetBuild(plannedBuilds),
        PATCHES_PROCESS,
        input,
        (replay, { source, result }) => {
          const golden = 'file' in source && goldens.has(source.file);
          collector.add(replay, { ...toRunReference(result), ...(golden && { golden }) });
        },
      );
    // Queries replay closed runs too.
    const replaySummary = await collectStatistics(
      isServerInputRequested(options) ? { ...options, includeClosed: true, listsSchedules: true } : options,
    );
    // A step that the server's runs allow would still fail the next check of the goldens.
    const { concurrency, events } = options;
    const includesGoldens = isServerInputRequested(options) && goldens.size > 0;
    if (includesGoldens) await collectStatistics({ paths: [...goldens], concurrency, events, signal });
    const { outline } = replaySummary;
    const basis = { ...replaySummary.basis, ...(includesGoldens && { goldens: goldens.size }) };
    const baselineOutline = await baselineOutlinePromise;
    options.signal?.throwIfAborted();

    const entries = computePatchEntries(collector, {
      sites: outline.sites,
      baseline: baseline && {
        name: baseline.spec.name,
        ...(baselineOutline && 'sites' in baselineOutline && { sites: baselineOutline.sites }),
      },
      declining: Object.entries(project.config.builds ?? {}).map(([name, { declinePatches = [] }]) => ({
        name,
        patches: declinePatches,
      })),
      inputFailed: replaySummary.problems.length > 0,
      isSample: basis.sample,
    });
    const problems = [
      ...(baselineOutline && 'code' in baselineOutline ? [baselineOutline] : []),
      ...replaySummary.problems,
      ...findHistoryProblems(basis, collector.unchecked, options.allowEmpty),
    ];
    const computed = outline.sites.filter((site) => site.computed && site.certain);
    const { scheduledTypes, sourceTree, workflowTypes } = replaySummary;
    const knowsAllUses = scheduledTypes && !basis.sample && countRuns(collector.unread) === 0;
    return {
      version: 1,
      exit: problems.length > 0 ? 2 : entries.some(({ next }) => next === 'restore') ? 1 : 0,
      basis,
      patches: entries.map((entry) =>
        isBlockedOnlyByGoldens(entry) ? { ...entry, retire: formatRetireCommand(entry, options) } : entry,
      ),
      computed: toCallLocations(computed, (probe) => collector.executedProbes.has(probe)),
      ...(knowsAllUses && {
        unusedWorkflowTypes: findUnusedWorkflowTypes(sourceTree, workflowTypes, [
          ...collector.workflowTypes,
          ...scheduledTypes,
        ]),
      }),
      problems,
    };
  } finally {
    abortController.abort();
    await baselineOutlinePromise;
  }
}
