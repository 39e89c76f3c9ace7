import type { Report } from '../../core/check/report.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import { formatFixCommand } from '../check/fix-command.js';
import { Explorer } from '../explore/explorer.js';
import type { ExplorerOptions } from '../explore/explorer-options.js';
import { findFileSet } from '../input/file-input.js';
import type { InputOptions } from '../input/input.js';
import { type Project, type ProjectOptions, planCheckBuilds } from '../project/project.js';
import { findProjectSet } from '../workers/find-workers.js';

/** More histories than this add little to the search, and each costs a replay. */
const MAX_SEED_HISTORY_COUNT = 500;

export interface ExploreOptions
  extends ProjectOptions,
    Pick<InputOptions, 'paths' | 'fileSet'>,
    Pick<CheckerOptions, 'showPayloads' | 'onBuildsOpened'>,
    Omit<ExplorerOptions, 'fixCommand' | 'expected' | 'onCounterexample' | 'explorableBuilds'> {}

/** Generates the runs that a change breaks. Histories only seed the search, so the report has no results. */
export async function explore(options: ExploreOptions = {}): Promise<Report> {
  const projectSet = await findProjectSet(options);
  if (projectSet.workers.length === 0) return exploreProject(projectSet.project, options);
  const { checkWorkers } = await import('../workers/check-workers.js');
  const fileSet = await findFileSet(projectSet.project, { paths: options.paths, areHistoriesOptional: true });
  // Among input options, `seed` selects a sample of a server's runs.
  const { seed: explorationSeed, ...otherOptions } = options;
  return checkWorkers(
    projectSet,
    { ...otherOptions, explorationSeed, fileSet, allowEmpty: true },
    {
      isExploring: true,
      ignoresUnassignedHistories: true,
      run: (task) => exploreProject(task.project, { ...task, seed: task.explorationSeed }),
    },
  );
}

/** The exploration of one worker. */
async function exploreProject(project: Project, options: ExploreOptions): Promise<Report> {
  // Every shard starts from the same histories.
  const { sources } =
    options.fileSet ?? (await findFileSet(project, { paths: options.paths, areHistoriesOptional: true }));
  const fixCommand = formatFixCommand(project, options);
  await using checker = await Checker.open(project, planCheckBuilds(project, options), {
    ...options,
    fixCommand,
    expected: 0,
  });
  await using explorer = new Explorer(project, checker, { ...options, fixCommand });
  const { replayer } = checker.builds.find(({ role }) => role === 'baseline') ?? checker.builds[0] ?? {};
  await Promise.all(
    sources.slice(0, MAX_SEED_HISTORY_COUNT).map(async (source) => {
      for (const history of (await replayer?.analyzeSource(source, { summarize: 'steps' })) ?? [])
        await explorer.addSeedHistory(history);
    }),
  );
  const exploration = await explorer.explore();
  const shard =
    options.shard &&
    (await (await import('../check/shard-metadata.js')).describeShard(project, checker, options.shard, options));
  const isPartial = Boolean(options.workflowTypes?.length);
  return checker.report([], 'part', { exploration, ...(shard && { shard }), allowEmpty: true, isPartial });
}
