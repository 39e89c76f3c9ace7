import type { Config } from '../../core/config/config.js';
import type { ScenarioConfig } from '../../core/config/recording-config.js';
import {
  type ActivityCall,
  createActivityKey,
  FALLBACK_ACTIVITY,
  isRealActivityAllowed,
} from '../../core/rehearsal/activity-calls.js';
import type { LoadedBuild } from '../sdk/worker-options.js';

type Activity = (...args: unknown[]) => Promise<unknown>;

/** The failure type of an activity that has no fake and that `realActivities` does not allow. */
export const BLOCKED_ACTIVITY_FAILURE_TYPE = 'RealActivityNotAllowed';

export interface ScenarioActivityOptions extends Pick<Config, 'realActivities'> {
  readonly scenarios: readonly ScenarioConfig[];
  getCurrentScenario(): ScenarioConfig;
  onCall(call: ActivityCall): void;
}

/** One worker serves many scenarios in turn, so each activity looks up its fake when it is called. */
export function createScenarioActivities(
  { sdk, options }: LoadedBuild,
  { scenarios, realActivities, getCurrentScenario, onCall }: ScenarioActivityOptions,
): Record<string, Activity> {
  const { ApplicationFailure } = sdk.require<typeof import('@temporalio/common')>('@temporalio/common');
  const { activityInfo } = sdk.require<typeof import('@temporalio/activity')>('@temporalio/activity');
  const implementations = new Map<string, Activity>(Object.entries(options.activities ?? {}));

  async function executeActivity(registeredName: string, args: unknown[]): Promise<unknown> {
    const { activityType: name, activityId, workflowExecution } = activityInfo();
    const fake = new Map(Object.entries(getCurrentScenario().activities ?? {})).get(registeredName);
    const implementation = implementations.get(registeredName) ?? implementations.get(FALLBACK_ACTIVITY);
    const isBlocked = !fake && implementation !== undefined && !isRealActivityAllowed(realActivities, name);
    onCall({
      key: createActivityKey(workflowExecution?.runId ?? '', activityId),
      name,
      args: cloneArguments(args),
      isBlocked,
    });

    if (isBlocked) throw ApplicationFailure.nonRetryable(`Activity ${name} has no fake`, BLOCKED_ACTIVITY_FAILURE_TYPE);
    const activity = fake ?? implementation;
    if (typeof activity === 'function') return activity(...args);
    if (!activity)
      throw ApplicationFailure.nonRetryable(`Activity function ${name} is not registered`, 'NotFoundError');
    if ('fails' in activity) throw ApplicationFailure.nonRetryable(activity.fails);
    return activity.returns;
  }

  const fakedNames = scenarios.flatMap(({ activities = {} }) => Object.keys(activities));
  // A worker with no activities does not poll for activity tasks, and so would never report a missing one.
  const names = ['replay-check', ...fakedNames, ...implementations.keys()];
  return Object.fromEntries(
    // The SDK keeps an activity's definition options as properties of its function.
    names.map((name) => [
      name,
      Object.assign((...args: unknown[]) => executeActivity(name, args), implementations.get(name)),
    ]),
  );
}

/** The activity may mutate its arguments. A custom payload converter may return values that can't be cloned. */
function cloneArguments(args: unknown[]): unknown[] | undefined {
  try {
    return structuredClone(args);
  } catch {
    return undefined;
  }
}
