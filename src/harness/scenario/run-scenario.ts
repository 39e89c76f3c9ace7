import { ReplayCheckError } from '../../core/error.js';
import { removeMachineDetails } from '../../core/golden/machine-details.js';
import { isRunOpen } from '../../core/history/replay-plan.js';
import type { CallOutcome } from '../../core/rehearsal/report.js';
import type { ScenarioRun } from '../../core/rehearsal/scenario-run.js';
import type { TimerPlan } from '../../core/scenario/timer-schedule.js';
import type { NamespaceProxy } from '../proxy/namespace-proxy.js';
import type { DriverOptions, DriverResult } from './driver-types.js';
import { ScenarioDriver } from './scenario-driver.js';

export interface ScenarioRunResult extends ScenarioRun {
  /** The same run, continued on `recoveryVariant`. */
  readonly recoveredRun?: ScenarioRun;
}

export interface RunScenarioOptions extends DriverOptions {
  readonly taskQueue: string;
}

/** `ALLOW_DUPLICATE_FAILED_ONLY` and `REJECT_DUPLICATE` of `WorkflowIdReusePolicy`. */
const NON_REUSABLE_ID_POLICIES = new Set<unknown>([2, 3]);

/** Runs a scenario once. Resolves to a `TimerPlan` if the scenario must be run again with that plan. */
export async function runScenarioAttempt(
  proxy: NamespaceProxy,
  options: RunScenarioOptions,
): Promise<ScenarioRunResult | TimerPlan> {
  const { scenario, variant, recoveryVariant, taskQueue } = options;
  const driver = new ScenarioDriver(proxy, options);
  try {
    await driver.switchTo(variant);
    proxy.handler = driver.interceptor;
    await variant.live.child
      .call('startWorkflow', proxy.namespace, scenario.workflowId ?? scenario.name, taskQueue)
      .catch((cause) => {
        if (!(cause instanceof ReplayCheckError)) throw cause;
        throw new ReplayCheckError(cause.code, `Scenario ${scenario.name} could not be started: ${cause.message}`, {
          next: 'Check its "args" and "startOptions". Custom search attributes must be named in "devServer.searchAttributes".',
        });
      });
    const driverResult = await driver.run();
    if (driverResult.type === 'restart') return driverResult.timerPlan;
    const scenarioRun = await collectScenarioRun(proxy, driver, driverResult, options);
    if (scenarioRun.outcome !== 'stuck' || !recoveryVariant || scenarioRun.builds.length < 2) return scenarioRun;

    await driver.switchTo(recoveryVariant);
    const recoveryResult = await driver.run();
    if (recoveryResult.type === 'restart') return recoveryResult.timerPlan;
    return { ...scenarioRun, recoveredRun: await collectScenarioRun(proxy, driver, recoveryResult, options) };
  } finally {
    proxy.isDirty ||=
      scenario.startOptions?.workflowIdReusePolicy !== undefined ||
      driver.tracker.runs.some(({ history }) =>
        history.events.some((event) =>
          NON_REUSABLE_ID_POLICIES.has(
            event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowIdReusePolicy,
          ),
        ),
      );
    if (!options.signal.aborted) await Promise.all([driver.tracker.terminate(), driver.workers.drainCallLogs()]);
  }
}

/** Executes a `stop` step. A workflow that closed before that step keeps its own result. */
async function collectResult(
  { namespace }: NamespaceProxy,
  { tracker, workers, steps }: ScenarioDriver,
  { type }: DriverResult,
): Promise<CallOutcome | undefined> {
  const { mainHistory } = tracker;
  if (!mainHistory || (type !== 'stopped' && type !== 'finished')) return undefined;
  if (type === 'stopped') {
    await tracker.terminate();
    await Promise.all([tracker.refresh(), steps.waitForUpdates()]);
  }
  if (isRunOpen(mainHistory)) return { type: 'stopped' };
  return workers.current.live.child.call('getWorkflowResult', namespace, mainHistory.workflowId, mainHistory.runId);
}

async function collectScenarioRun(
  proxy: NamespaceProxy,
  driver: ScenarioDriver,
  driverResult: DriverResult,
  { scenario, pathReplacements }: RunScenarioOptions,
): Promise<ScenarioRun> {
  const { tracker, workers, steps, activities } = driver;
  const result = await collectResult(proxy, driver, driverResult);
  await workers.drainCallLogs();
  const { runs } = tracker;
  for (const { history } of runs) removeMachineDetails(history.events, pathReplacements);
  // An activity of the previous scenario in this namespace can start late.
  const activityCalls = workers.activityCalls
    .filter(({ key }) => runs.some(({ history }) => key.startsWith(history.runId)))
    .map((call) => ({ ...call, isSettled: activities.isSettled(call.key) }));
  // The driver does not see a local activity, and the workflow may have caught its failure.
  const blockedNames = [...new Set(activityCalls.filter(({ isBlocked }) => isBlocked).map(({ name }) => name))];
  const { type, ...details }: DriverResult =
    blockedNames.length > 0
      ? {
          type: 'unfinished',
          cause: 'blocked-activity',
          reason: `It has no fake for activity ${blockedNames.sort().join(', ')}.`,
        }
      : driverResult;
  return {
    scenario: scenario.name,
    builds: workers.variants.map(({ name }) => name),
    outcome: type === 'stuck' || type === 'unfinished' ? type : 'finished',
    ...details,
    ...(result && type !== 'unfinished' && { result }),
    answers: steps.answers,
    failedTasks: [...driver.failedTasks],
    switchedGates: workers.listPatchIds('switched'),
    calledPatches: workers.listPatchIds('called'),
    declinedPatches: workers.listPatchIds('declined'),
    activityCalls,
    failedActivities: [...activities.failedNames],
    runs,
    points: [...driver.points],
    namespace: proxy.namespace,
    shortenedTimers: [...driver.timers.shortenedTimers],
  };
}
