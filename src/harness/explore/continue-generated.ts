import type { PendingActivity } from '../../core/continuation/open-run.js';
import type { RunObservation } from '../../core/continuation/run-observation.js';
import type { GeneratedRun, SearchContext, WaitingPoint } from '../../core/exploration/generated-run.js';
import { assignChoices } from '../../core/exploration/search.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import { EVENT_LIMIT_KEY } from '../../core/simulation/run-driver.js';
import { isBreakingStatus } from '../../core/status.js';
import { createBreakId } from './break-id.js';
import { type BuildPair, createGeneratedSource } from './check-generated.js';
import { captureActivations, checkPendingActivities, continueHistory } from './continue-history.js';
import { findFaults } from './continue-run.js';
import type { FoundRun, RunSearch } from './run-search.js';

/** Waiting points are continued side by side in groups of this size. */
const GROUP_SIZE = 8;
const MAX_CONFIRMATION_COUNT = 8;
/** In a loop, the first waiting points stand for the rest. */
const MAX_POINT_OCCURRENCE = 2;

interface SwitchPoint extends WaitingPoint {
  readonly run: GeneratedRun;
}

/**
 * Continues the baseline's runs on the new build from each waiting point. A fault counts once an ordinary check of
 * the history up to that point finds it too. Returns the number of runs that it made.
 */
export async function continueGeneratedRuns(
  runSearch: RunSearch,
  { source: baseline, target: build }: BuildPair,
  limits: { readonly maxPointCount: number; shouldStop(): boolean },
): Promise<number> {
  const searchContext = runSearch.context;
  const context: SearchContext = { ...searchContext, skippablePatchIds: [] };
  const points = listSwitchPoints(runSearch.corpus).slice(0, limits.maxPointCount);
  const suspicions = new Set<string>();
  let runCount = 0;

  const findSuspicion = async ({ run, activationCount }: SwitchPoint): Promise<string> => {
    const prefix = { activations: run.activations.slice(0, activationCount), ...baseline.runLocation };
    const { faults, runs } = await findFaults({ build, baseline, prefixes: [prefix, prefix], context }, run.choices);
    runCount += runs.fresh ? 3 : 2;
    const summary = { taskQueue: prefix.taskQueue, pendingActivities: listPendingActivities(runs.baseline) };
    const pending = await checkPendingActivities(summary, build, baseline);
    return [
      ...faults.map((fault) => ('name' in fault ? `${fault.type} ${fault.name}` : fault.type)),
      ...pending.map(({ message }) => message),
    ].join();
  };
  const confirmPoint = async ({ run, eventCount }: SwitchPoint): Promise<FoundRun | undefined> => {
    const exported = await baseline.pool.run(
      'exportRun',
      searchContext,
      assignChoices(run.choices, [[EVENT_LIMIT_KEY, eventCount]]),
      true,
    );
    const source = createGeneratedSource(exported.history);
    const { summary } = (await captureActivations(build, source)) ?? {};
    if (!summary) return undefined;
    const findings = [
      ...(await checkPendingActivities(summary, build, baseline)),
      ...(await continueHistory(source, build, baseline, context, [run.choices])),
    ];
    const status = getFindingsStatus(findings);
    return status === 'pass'
      ? undefined
      : { ...exported, status, findings, id: createBreakId(context.workflowType, findings[0]) };
  };

  for (
    let start = 0;
    start < points.length && runSearch.breakCount === 0 && !limits.shouldStop();
    start += GROUP_SIZE
  ) {
    const group = points.slice(start, start + GROUP_SIZE);
    for (const [index, suspicion] of (await Promise.all(group.map(findSuspicion))).entries()) {
      if (
        !suspicion ||
        suspicions.has(suspicion) ||
        suspicions.size >= MAX_CONFIRMATION_COUNT ||
        runSearch.breakCount > 0
      )
        continue;
      suspicions.add(suspicion);
      const found = await confirmPoint(group[index] as SwitchPoint);
      if (found && !isBreakingStatus(runSearch.found.get(found.id)?.status ?? 'pass'))
        runSearch.found.set(found.id, found);
    }
  }
  return runCount;
}

/** The waiting points of `runs`. Those that differ in the event before them or the event after them come first. */
function listSwitchPoints(runs: readonly GeneratedRun[]): SwitchPoint[] {
  const counts = new Map<string, number>();
  const countOccurrence = (key: string): number => counts.set(key, (counts.get(key) ?? 0) + 1).get(key) as number;
  const ranked = runs.flatMap((run, runIndex) =>
    run.waitingPoints.flatMap((point) => {
      const neighbors = `${run.eventKeys[point.eventCount - 1]} ${run.eventKeys[point.eventCount]}`;
      if (countOccurrence(`${runIndex} ${neighbors}`) > MAX_POINT_OCCURRENCE) return [];
      return { point: { ...point, run }, rank: countOccurrence(neighbors) };
    }),
  );
  return ranked.sort((a, b) => a.rank - b.rank).map(({ point }) => point);
}

/** Enough of the activities that are pending at the end of a run's prefix to tell whether they need a check. */
function listPendingActivities({ calls, events, prefixEventCount }: RunObservation): PendingActivity[] {
  const endedKeys = new Set(events.slice(0, prefixEventCount).map(({ key }) => key));
  const scheduled = calls.filter(({ kind, eventCount }) => kind === 'activity' && eventCount === undefined);
  return [...Map.groupBy(scheduled, ({ name }) => name)].flatMap(([name, named]) =>
    named
      .filter((_, index) => !endedKeys.has(`activity:${name}#${index + 1}`))
      .map(({ input }) => ({ name, eventId: 0, taskQueue: undefined, input: JSON.parse(input) })),
  );
}
