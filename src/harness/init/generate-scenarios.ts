// Runs the explorer on one worker, in the workflow sandbox: no activity runs and no server is contacted.
import { COUNT_BUCKET_COUNT, type GeneratedRun } from '../../core/exploration/generated-run.js';
import type { HistoryEvent } from '../../core/history/history.js';
import { EVENT_LIMIT_KEY } from '../../core/simulation/run-driver.js';
import { writeDerivedOptions } from '../build/derived-options.js';
import { Checker } from '../check/checker.js';
import type { NamedWorker } from '../discovery/worker-selection.js';
import type { OperationOptions } from '../events.js';
import { ExplorableBuild } from '../explore/explorable-build.js';
import { RunSearch } from '../explore/run-search.js';
import { decodeMessage } from '../history/binary-formats.js';
import { loadProject, planBuilds } from '../project/project.js';
import { convertToScenario } from './history-scenario.js';
import { type ScenarioCandidate, selectScenarios, type WorkerScenarios } from './scenario-selection.js';

const MAX_RUN_COUNT = 240;
const PLATEAU_RUN_COUNT = 48;
/** The choices that a scenario can't make: the run's metadata, the clock, and the old side of a patch. */
const UNCONTROLLED_CHOICE_PATTERN = /^(info\.|clock\.|patch:)/;
const ACTIVITY_LABEL_PATTERN = /^(?:local[ -])?activity (.+)$/;

/** Throws if the worker's build can't run. */
export async function generateScenarios(
  worker: NamedWorker,
  cwd: string,
  operation: OperationOptions,
): Promise<WorkerScenarios> {
  const code = worker.workflows ? { workflows: worker.workflows } : { bundle: worker.bundle };
  const project = await loadProject({
    cwd,
    config: { ...code, workerOptions: await writeDerivedOptions(worker, cwd, operation) },
  });
  await using checker = await Checker.open(project, planBuilds(project, {}), {
    ...operation,
    concurrency: 1,
    expected: 0,
  });
  await checker.assertBuildsUsable();
  const [checked] = checker.builds;
  if (!checked?.replayer) throw new Error('A usable build has no replayer.');
  const { replayer } = checked;
  const build = new ExplorableBuild({ ...checked, replayer }, await replayer.pool.bundled, 1, operation.signal);
  try {
    const [types, { nonWorkflowExports }] = await Promise.all([replayer.listWorkflowTypes(), build.getInterface()]);
    const candidatesByType = new Map<string, ScenarioCandidate[]>();
    const activityNames = new Set<string>();
    for (const workflowType of types.filter((type) => !nonWorkflowExports.includes(type))) {
      operation.events?.emit({ type: 'activity', message: `generating scenarios for ${workflowType}` });
      const search = await searchRuns(build, workflowType, operation);
      for (const { label } of search.corpus.flatMap(({ steps }) => steps)) {
        const [, name] = ACTIVITY_LABEL_PATTERN.exec(label) ?? [];
        if (name) activityNames.add(name);
      }
      candidatesByType.set(workflowType, await listCandidates(build, search));
    }
    return selectScenarios(candidatesByType, activityNames);
  } finally {
    await build.close();
  }
}

async function searchRuns(
  build: ExplorableBuild,
  workflowType: string,
  { signal }: OperationOptions,
): Promise<RunSearch> {
  const coverage = { changed: new Set<number>(), executed: new Set<number>() };
  return new RunSearch({
    workflowType,
    source: build,
    target: build,
    names: (await build.getCode()).getReachableCode(workflowType).names,
    seed: 1,
    seeds: [],
    maxRunCount: MAX_RUN_COUNT,
    plateauRunCount: PLATEAU_RUN_COUNT,
    maxBreakCount: Infinity,
    reportsChanges: false,
    acceptedIds: new Set(),
    coverage: [coverage, coverage],
    shouldStop: () => signal?.throwIfAborted() ?? false,
  }).run();
}

async function listCandidates(build: ExplorableBuild, { corpus, context }: RunSearch): Promise<ScenarioCandidate[]> {
  const candidates: ScenarioCandidate[] = [];
  for (const run of corpus.filter(isRepeatable).sort((a, b) => a.choices.values.size - b.choices.values.size)) {
    const { history } = await build.pool.run('exportRun', context, run.choices, false);
    const scenario = convertToScenario(
      decodeMessage<{ events: HistoryEvent[] }>('temporal.api.history.v1.History', history).events,
    );
    const probes = new Set(run.feedback.probes.map((feature) => Math.floor(feature / COUNT_BUCKET_COUNT)));
    if (scenario) candidates.push({ ...scenario, probes });
  }
  return candidates;
}

function isRepeatable({ failure, draws, choices }: GeneratedRun): boolean {
  return (
    !failure &&
    !draws.some(
      ({ key, kind }) =>
        choices.values.has(key) &&
        (kind === 'setting' ? key !== EVENT_LIMIT_KEY : UNCONTROLLED_CHOICE_PATTERN.test(key)),
    )
  );
}
