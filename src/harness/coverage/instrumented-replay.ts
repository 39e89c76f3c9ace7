import type { Problem } from '../../core/error.js';
import type { HistoryBasis } from '../../core/patches/history-basis.js';
import type { ProbedReplay } from '../../core/patches/patch-usage.js';
import { type CheckedHistory, Checker, type CheckerOptions } from '../check/checker.js';
import { createSourceTree, extractSourceTexts } from '../fix/source/read-sources.js';
import type { SourceTree } from '../fix/source/source-tree.js';
import { type HistoryInput, type InputOptions, openInput } from '../input/input.js';
import type { ServerInput } from '../input/server-input.js';
import type { PlannedBuild, Project, ProjectOptions } from '../project/project.js';
import type { BundledBuild } from '../replay/replay-service.js';
import type { Replayer } from '../replay/replayer.js';
import type { BundleOutline } from './instrument.js';

export interface InstrumentedReplayOptions extends ProjectOptions, InputOptions, Pick<CheckerOptions, 'concurrency'> {}

export interface InstrumentedReplaySummary {
  readonly outline: BundleOutline;
  readonly sourceTree: SourceTree;
  readonly workflowTypes: readonly string[];
  /** The types that the namespace's Schedules start, if they were asked for and could be listed. */
  readonly scheduledTypes?: readonly string[] | undefined;
  readonly basis: HistoryBasis;
  readonly problems: readonly Problem[];
}

/** A query for the runs of one or more task queues omits no run that the worker could get. */
const WHOLE_TASK_QUEUE_QUERY = /^\(?(TaskQueue\s*=\s*('[^']*'|"[^"]*")(\s+OR\s+)?)*\)?$/i;

/** The build whose code a command is about: the first that is checked and neither ungates nor declines a patch. */
export function selectTargetBuild(plannedBuilds: readonly PlannedBuild[]): PlannedBuild {
  const candidates = plannedBuilds.filter(({ role }) => role !== 'baseline');
  const checked = candidates.filter(({ role }) => role === 'checked');
  const plain = checked.find(({ spec }) => !spec.ungate?.length && !spec.declinePatches?.length);
  return (plain ?? checked[0] ?? candidates[0]) as PlannedBuild;
}

/** Replays each history on one build, in processes of `entry` that put probes in its code. */
export async function replayInstrumented(
  project: Project,
  build: PlannedBuild,
  entry: URL,
  options: InstrumentedReplayOptions & { readonly listsSchedules?: boolean },
  onReplay: (replay: ProbedReplay, checked: CheckedHistory) => void,
): Promise<InstrumentedReplaySummary> {
  await using resources = new AsyncDisposableStack();
  const input = resources.adopt(await openInput(project, options), (opened) => opened.close());
  const { expectedSourceCount: expected, remoteCodec } = input;
  const checker = resources.use(await Checker.open(project, [build], { ...options, entry, expected, remoteCodec }));
  const { outline, bundle } = await waitForInstrumentedBundle(checker);
  let [sourceCount, historyCount] = [0, 0];
  await checker.checkAll(await input.listSources(checker), (histories) => {
    for (const checked of histories) onReplay(checked.analysis, checked);
    historyCount += histories.length;
    sourceCount++;
    options.events?.emit({ type: 'progress', done: sourceCount, total: input.getTotalCount() });
  });
  const replayer = checker.builds[0]?.replayer as Replayer;
  const workflowTypes = await replayer.listWorkflowTypes().catch(() => []);
  checker.assertBuildsUsable();

  const { selection, shard, problems = [] } = input.getSummary(sourceCount);
  const isPartial = selection
    ? selection.limitedBy || !WHOLE_TASK_QUEUE_QUERY.test(selection.query)
    : input.scope === 'part';
  const sample = Boolean(isPartial || shard || problems.length > 0);
  const sourceTree = createSourceTree(replayer.build, bundle, extractSourceTexts(replayer.build, bundle));
  return {
    outline,
    sourceTree,
    workflowTypes,
    scheduledTypes: options.listsSchedules && !sample ? await listScheduledTypes(input) : undefined,
    basis: { build: build.spec.name, histories: historyCount, sample, selection, shard },
    problems,
  };
}

async function listScheduledTypes(input: HistoryInput): Promise<string[] | undefined> {
  const listing = await (input as Partial<ServerInput>).listSchedules?.();
  return listing?.problem ? undefined : listing?.schedules.map(({ workflowType }) => workflowType);
}

/** The gates of a build, with no history replayed. */
export async function readBundleOutline(
  project: Project,
  build: PlannedBuild,
  entry: URL,
  options: InstrumentedReplayOptions,
): Promise<BundleOutline> {
  await using checker = await Checker.open(project, [build], { ...options, entry, expected: 0 });
  return (await waitForInstrumentedBundle(checker)).outline;
}

async function waitForInstrumentedBundle(
  checker: Checker,
): Promise<BundledBuild & { readonly outline: BundleOutline }> {
  await checker.waitForBuilds();
  checker.assertBuildsUsable();
  return (await checker.getPrimaryBundle()) as BundledBuild & { readonly outline: BundleOutline };
}
