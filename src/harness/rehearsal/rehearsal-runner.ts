import type { Scenario } from '../../core/config/scenario.js';
import type { Problem } from '../../core/error.js';
import type { Direction, ReferenceRunReport } from '../../core/rehearsal/report.js';
import {
  BLOCKED_ACTIVITY_CODE,
  createUnfinishedProblem,
  listMarkerIds,
  type ObservedWaitingPoint,
  type ScenarioRun,
} from '../../core/rehearsal/scenario-run.js';
import { evaluateSwitchedRun, selectFinishedRuns } from '../../core/rehearsal/switch-faults.js';
import type { ReferenceTrial, SwitchTrial, Trial } from '../../core/rehearsal/trial.js';
import { compareText } from '../../core/text.js';
import type { EventStream, OperationOptions } from '../events.js';
import type { WorkerSwitchPlan } from '../scenario/driver-types.js';
import type { WorkerVariant } from '../scenario/live-build.js';
import type { ScenarioRunResult } from '../scenario/run-scenario.js';
import type { ScenarioEnvironment } from '../scenario/scenario-environment.js';
import { ActivityChecker } from './activity-checker.js';

/** How often to run a scenario that does not reach the planned waiting point. */
const MAX_ATTEMPT_COUNT = 3;
/** How many more reference runs of each build tell a value that varies from one that a switch has changed. */
const REPEAT_COUNT = 2;
const TRIAL_ORDER: readonly Trial['kind'][] = [
  'from',
  'to',
  'declining',
  'upgrade',
  'rollback',
  'decline',
  'roll-forward',
];

export interface RehearsalWorkers {
  readonly from: WorkerVariant;
  readonly to: WorkerVariant;
}

/** A scenario with its unswitched run on each of the two builds. */
export interface ReferenceRuns {
  readonly scenario: Scenario;
  readonly from: ReferenceTrial;
  readonly to: ReferenceTrial;
}

interface PlannedSwitch {
  readonly point: ObservedWaitingPoint;
  readonly target: WorkerVariant;
}

/** How a run gets to the switch that is rehearsed. */
interface SwitchRoute extends Pick<WorkerSwitchPlan, 'variant' | 'recoveryVariant'> {
  readonly earlierSwitch?: PlannedSwitch;
}

/** Executes the live runs of one rehearsal. */
export class RehearsalRunner {
  readonly repeats: ReferenceTrial[] = [];
  readonly #problemsByScenario = new Map<string, Problem>();
  readonly #environment: ScenarioEnvironment;
  readonly #workers: RehearsalWorkers;
  readonly #activityChecker: ActivityChecker;
  readonly #events: EventStream | undefined;
  #finishedRunCount = 0;
  #startedRunCount = 0;

  constructor(environment: ScenarioEnvironment, workers: RehearsalWorkers, { events, signal }: OperationOptions) {
    this.#environment = environment;
    this.#workers = workers;
    this.#activityChecker = new ActivityChecker(signal);
    this.#events = events;
  }

  /** At most one for each scenario, sorted by scenario name. */
  get problems(): Problem[] {
    return [...this.#problemsByScenario].sort(([a], [b]) => compareText(a, b)).map(([, problem]) => problem);
  }

  /** Runs a scenario on each build alone, which gives its waiting points and its expected outputs. */
  async runReferences(scenario: Scenario): Promise<ReferenceRuns> {
    const [from, to] = await Promise.all([
      this.#runReference(scenario, 'from', this.#workers.from),
      this.#runReference(scenario, 'to', this.#workers.to),
    ]);
    // On the deployed build any failure is the scenario's. On the new one it may be what the rehearsal is to find.
    this.#addProblem(scenario, createUnfinishedProblem(from.scenarioRun));
    if (to.scenarioRun.cause) this.#addProblem(scenario, createUnfinishedProblem(to.scenarioRun));
    return { scenario, from, to };
  }

  /** Switches workers at each waiting point, in each direction. The trials are in the report's order. */
  async runSwitches(references: ReferenceRuns, declining: WorkerVariant | undefined): Promise<Trial[]> {
    const { from, to } = this.#workers;
    const problem = this.#problemsByScenario.get(references.scenario.name);
    if (problem && problem.code !== BLOCKED_ACTIVITY_CODE) return [references.from, references.to];

    const rollbackRoute = { variant: to, recoveryVariant: to };
    const trials = await Promise.all([
      [references.from, references.to],
      // The waiting points before an activity with no fake can still show that the upgrade breaks.
      this.#switchAtEachPoint(references, 'upgrade', references.from.scenarioRun.points, { variant: from }, to),
      problem
        ? []
        : this.#switchAtEachPoint(references, 'rollback', references.to.scenarioRun.points, rollbackRoute, from),
      declining && !problem ? this.#runDeclines(references, declining) : [],
    ]).then((groups) => groups.flat());

    if (hasUnexplainedDifference(trials, references)) {
      // These run last, so that a value which depends on the clock has had time to change.
      const repeats = await Promise.all(
        Array.from({ length: REPEAT_COUNT }, () => this.runReferences(references.scenario)),
      );
      this.repeats.push(...repeats.flatMap((repeat) => [repeat.from, repeat.to]));
    }
    return trials.toSorted((a, b) => TRIAL_ORDER.indexOf(a.kind) - TRIAL_ORDER.indexOf(b.kind));
  }

  async #runDeclines(references: ReferenceRuns, declining: WorkerVariant): Promise<Trial[]> {
    const { to } = this.#workers;
    const [newRun, declines] = await Promise.all([
      this.#runReference(references.scenario, 'declining', declining),
      this.#switchAtEachPoint(references, 'decline', references.to.scenarioRun.points, { variant: to }, declining),
    ]);
    this.#addSetupProblem(references.scenario, newRun.scenarioRun);
    // A run that was declined every patch is equivalent to a new run on the declining build.
    const partlyDeclined = declines.filter(
      ({ scenarioRun }) =>
        scenarioRun.declinedPatches.length > 0 &&
        listMarkerIds(scenarioRun).some((id) => declining.declinedPatches.includes(id)),
    );
    const rollForwards = await Promise.all([
      this.#switchAtEachPoint(references, 'roll-forward', newRun.scenarioRun.points, { variant: declining }, to),
      ...partlyDeclined.map(({ scenarioRun, point }) => {
        const route = { variant: to, earlierSwitch: { point, target: declining } };
        return this.#switchAtEachPoint(references, 'roll-forward', scenarioRun.points.slice(point.index), route, to);
      }),
    ]);
    return [newRun, ...declines, ...rollForwards.flat()];
  }

  async #runReference(
    scenario: Scenario,
    kind: ReferenceRunReport['role'],
    variant: WorkerVariant,
  ): Promise<ReferenceTrial> {
    return { kind, scenarioRun: await this.#runScenario(scenario, { variant }) };
  }

  async #switchAtEachPoint(
    references: ReferenceRuns,
    kind: Direction,
    points: readonly ObservedWaitingPoint[],
    route: SwitchRoute,
    target: WorkerVariant,
  ): Promise<SwitchTrial[]> {
    return (
      await Promise.all(points.map((point) => this.#runSwitch(references, kind, route, { point, target })))
    ).flat();
  }

  async #runSwitch(
    references: ReferenceRuns,
    kind: Direction,
    { earlierSwitch, variant, recoveryVariant }: SwitchRoute,
    lastSwitch: PlannedSwitch,
  ): Promise<SwitchTrial[]> {
    const { scenario } = references;
    const { point: plannedPoint, target } = lastSwitch;
    const allSwitches = earlierSwitch ? [earlierSwitch, lastSwitch] : [lastSwitch];
    const switches = new Map(allSwitches.map(({ point, target }) => [point.index, target]));
    const switchedAt = allSwitches.map(({ point }) => point.holds[0] ?? point.index).join('-');

    for (let attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
      const { recoveredRun, ...scenarioRun } = await this.#runScenario(scenario, {
        variant,
        switches,
        recoveryVariant,
      });
      const reachedPoint = scenarioRun.points[plannedPoint.index - 1];
      const hasSetupProblem = this.#addSetupProblem(scenario, scenarioRun);
      if (!reachedPoint && hasSetupProblem) return [];
      if (!reachedPoint) continue;
      if (recoveredRun) this.#addSetupProblem(scenario, recoveredRun);

      // A run that gets stuck may never execute the step that names its hold.
      const point = { ...reachedPoint, holds: plannedPoint.holds };
      const targetReference = target === this.#workers.from ? references.from : references.to;
      const { faults: activityFaults, hasUntestedInput } = await this.#activityChecker.check({
        scenario,
        scenarioRun,
        point,
        source: earlierSwitch?.target ?? variant,
        target,
        referenceCalls: targetReference.scenarioRun.activityCalls,
      });
      const expectedFailures = [references.from, references.to].flatMap((trial) => trial.scenarioRun.failedActivities);
      const queuedActivityRun =
        hasUntestedInput && activityFaults.length === 0 && scenarioRun.outcome === 'finished'
          ? await this.#runScenario(scenario, {
              variant,
              switches,
              queuedActivities: { pointIndex: point.index, expectedFailures },
            })
          : undefined;
      if (queuedActivityRun) this.#addSetupProblem(scenario, queuedActivityRun);

      const trial = { kind, scenarioRun, point, switchedAt, activityFaults, queuedActivityRun };
      if (!recoveredRun) return [trial];
      return [trial, { kind: 'roll-forward', scenarioRun: recoveredRun, point, switchedAt, activityFaults: [] }];
    }
    this.#addProblem(scenario, {
      code: 'scenario-varies',
      message: `Scenario ${scenario.name} takes another path each time: ${MAX_ATTEMPT_COUNT} runs on ${variant.name} did not reach its waiting point ${plannedPoint.index} (${plannedPoint.waitingFor}).`,
      next: 'Give it fakes that return the same values in every run. A fake must keep no state between runs.',
    });
    return [];
  }

  async #runScenario(scenario: Scenario, switchPlan: WorkerSwitchPlan): Promise<ScenarioRunResult> {
    this.#startedRunCount++;
    const scenarioRun = await this.#environment.runScenario(scenario, switchPlan);
    this.#events?.emit({ type: 'progress', done: ++this.#finishedRunCount, total: this.#startedRunCount });
    return scenarioRun;
  }

  /** Returns whether the run ended for a reason that says nothing about the builds. */
  #addSetupProblem(scenario: Scenario, scenarioRun: ScenarioRun): boolean {
    const hasSetupProblem = scenarioRun.cause === 'timeout' || scenarioRun.cause === 'blocked-activity';
    if (hasSetupProblem) this.#addProblem(scenario, createUnfinishedProblem(scenarioRun));
    return hasSetupProblem;
  }

  #addProblem({ name }: Scenario, problem: Problem | undefined): void {
    if (problem) this.#problemsByScenario.getOrInsert(name, problem);
  }
}

/** Whether a finished run differs from both references, as it also does if an output varies between runs. */
function hasUnexplainedDifference(trials: readonly Trial[], { from, to }: ReferenceRuns): boolean {
  const references = { from: selectFinishedRuns([from.scenarioRun]), to: selectFinishedRuns([to.scenarioRun]) };
  const runs = trials.flatMap((trial) =>
    [trial.scenarioRun, ('queuedActivityRun' in trial && trial.queuedActivityRun) || []].flat(),
  );
  return selectFinishedRuns(runs).some((run) => {
    const { matches, faults } = evaluateSwitchedRun(run, references, { from: from.kind, to: to.kind });
    return matches === 'neither' || faults.length > 0;
  });
}
