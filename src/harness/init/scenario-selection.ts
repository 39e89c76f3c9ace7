// Chooses a few generated runs of each workflow type that together cover its branches.
import { isDeepStrictEqual } from 'node:util';
import type { ActivityFake, GeneratedScenario } from './history-scenario.js';

const MAX_SCENARIO_COUNT = 4;
const OUTCOME_ORDER = ['completed', 'stopped', 'failed'];

export interface ScenarioCandidate extends GeneratedScenario {
  /** The probes that its run executed. */
  readonly probes: ReadonlySet<number>;
}

/** A scenario for the config. `activities` holds only the fakes that differ from the worker's shared ones. */
export interface ScenarioDraft {
  readonly workflow: string;
  readonly args?: readonly unknown[];
  readonly steps?: readonly object[];
  readonly shortenTimers?: true;
  readonly activities: Readonly<Record<string, ActivityFake>>;
}

export interface WorkerScenarios {
  readonly scenarios: readonly ScenarioDraft[];
  /** A result for every known activity, so that a run which takes another path than the generated one still ends. */
  readonly sharedFakes: Readonly<Record<string, ActivityFake>>;
  /** The workflow types that got no scenario. */
  readonly uncoveredTypes: readonly string[];
}

/** `candidatesByType` lists the simplest runs first. `activityNames` are all that any generated run called. */
export function selectScenarios(
  candidatesByType: ReadonlyMap<string, readonly ScenarioCandidate[]>,
  activityNames: ReadonlySet<string>,
): WorkerScenarios {
  const results = new Map<string, ActivityFake>();
  for (const { activities } of [...candidatesByType.values()].flat())
    for (const [name, fake] of activities) if ('returns' in fake) results.getOrInsert(name, fake);
  const sharedFakes = new Map(
    [...activityNames].sort().map((name) => [name, results.get(name) ?? { returns: undefined }]),
  );

  /** A real child gets no steps, so it must complete by itself. */
  const findChildRun = (type: string, parents: readonly string[]): ScenarioCandidate | undefined =>
    parents.includes(type)
      ? undefined
      : candidatesByType
          .get(type)
          ?.find(
            (run) => run.outcome === 'completed' && run.steps.length === 0 && canRunChildren(run, [...parents, type]),
          );
  const canRunChildren = ({ childTypes }: ScenarioCandidate, parents: readonly string[]): boolean =>
    childTypes.values().every((type) => findChildRun(type, parents));

  const scenarios = [...candidatesByType].flatMap(([workflow, candidates]) =>
    selectCoveringRuns(candidates.filter((run) => canRunChildren(run, [workflow]))).map(
      ({ args, steps, activities, shortenTimers, childTypes }): ScenarioDraft => ({
        workflow,
        ...(args.length > 0 && { args }),
        ...(steps.length > 0 && { steps }),
        ...((shortenTimers || childTypes.size > 0) && { shortenTimers: true }),
        activities: Object.fromEntries(
          activities.entries().filter(([name, fake]) => !isDeepStrictEqual(fake, sharedFakes.get(name))),
        ),
      }),
    ),
  );
  const uncoveredTypes = [...candidatesByType.keys()].filter(
    (type) => !scenarios.some(({ workflow }) => workflow === type),
  );
  return { scenarios, sharedFakes: Object.fromEntries(sharedFakes), uncoveredTypes };
}

/** The simplest run that ends best, and then whichever adds the most probes. */
function selectCoveringRuns(candidates: readonly ScenarioCandidate[]): ScenarioCandidate[] {
  const sorted = candidates.toSorted((a, b) => OUTCOME_ORDER.indexOf(a.outcome) - OUTCOME_ORDER.indexOf(b.outcome));
  const selected = sorted.slice(0, 1);
  let covered = new Set(sorted[0]?.probes);
  while (selected.length < MAX_SCENARIO_COUNT) {
    const gains = sorted.map(({ probes }) => probes.difference(covered).size);
    const best = sorted[gains.indexOf(Math.max(1, ...gains))];
    if (!best) break;
    selected.push(best);
    covered = covered.union(best.probes);
  }
  return selected;
}
