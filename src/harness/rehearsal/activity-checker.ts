import type { Scenario } from '../../core/config/scenario.js';
import type { BuildInterface } from '../../core/interface/build-interface.js';
import {
  type ActivityCall,
  FALLBACK_ACTIVITY,
  findInputMismatch,
  getCallSignature,
} from '../../core/rehearsal/activity-calls.js';
import type { ObservedWaitingPoint, ScenarioRun } from '../../core/rehearsal/scenario-run.js';
import { readBuildInterface } from '../interface/read-build-interface.js';
import type { LiveBuild, WorkerVariant } from '../scenario/live-build.js';

export interface ActivitySwitch {
  readonly scenario: Scenario;
  readonly scenarioRun: ScenarioRun;
  readonly point: ObservedWaitingPoint;
  /** The variants before and after the last switch. */
  readonly source: WorkerVariant;
  readonly target: WorkerVariant;
  /** The calls of the target's reference run, which are known to be no effect of the switch. */
  readonly referenceCalls: readonly ActivityCall[];
}

export interface ActivityCheckResult {
  readonly faults: readonly string[];
  /** Whether a real activity was pending with an input that only executing it on the target can test. */
  readonly hasUntestedInput: boolean;
}

const hasActivity = ({ activities }: LiveBuild, name: string): boolean =>
  activities.includes(name) || activities.includes(FALLBACK_ACTIVITY);

/** Checks that the build after a switch can execute the activity calls that are pending at the switch, or follow it. */
export class ActivityChecker {
  readonly #interfaces = new Map<LiveBuild, Promise<BuildInterface>>();
  readonly #signal: AbortSignal | undefined;

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
  }

  async check({
    scenario,
    scenarioRun,
    point,
    source,
    target,
    referenceCalls,
  }: ActivitySwitch): Promise<ActivityCheckResult> {
    const faults = point.activities
      .filter(({ name }) => hasActivity(source.live, name) && !hasActivity(target.live, name))
      .map(({ name }) => `${target.name} has no activity ${name}, so an attempt that starts after the switch fails.`);

    const isPending = ({ key }: ActivityCall): boolean => point.activities.some((activity) => activity.key === key);
    const referenceSignatures = new Set(referenceCalls.map(getCallSignature));
    const newCalls = scenarioRun.activityCalls.filter(
      (call) =>
        (isPending(call) || call.buildIndex === scenarioRun.builds.length - 1) &&
        !referenceSignatures.has(getCallSignature(call)),
    );
    for (const call of newCalls) {
      const targetInterface = await this.#readInterface(target.live);
      const mismatch = findInputMismatch(call, targetInterface);
      if (!mismatch) continue;
      // The scenario's own arguments and fakes need not fit the types. Such a mismatch is no effect of the switch.
      const unswitchedMismatches = [
        ...referenceCalls
          .filter(({ name }) => name === call.name)
          .map((reference) => findInputMismatch(reference, targetInterface)),
        isPending(call) ? findInputMismatch(call, await this.#readInterface(source.live)) : undefined,
      ];
      const { path, expected, actual } = mismatch;
      if (
        unswitchedMismatches.some(
          (other) => other?.path === path && other.actual === actual && other.expected === expected,
        )
      )
        continue;
      faults.push(
        `The input of ${isPending(call) ? 'pending ' : ''}activity ${call.name} does not fit its parameters on ${target.name}: ${path} must be ${expected}, but is ${actual}.`,
      );
    }
    const isReal = ({ name, isBlocked }: ActivityCall): boolean =>
      !isBlocked && !Object.hasOwn(scenario.activities ?? {}, name);
    return {
      faults,
      hasUntestedInput: source.live !== target.live && newCalls.some((call) => isPending(call) && isReal(call)),
    };
  }

  #readInterface(live: LiveBuild): Promise<BuildInterface> {
    return this.#interfaces.getOrInsertComputed(live, () => readBuildInterface(live.build, this.#signal));
  }
}
