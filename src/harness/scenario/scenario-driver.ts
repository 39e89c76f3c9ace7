import { formatDuration } from '../../core/duration.js';
import { extractCoreReason } from '../../core/findings/sdk-message.js';
import { isRunOpen } from '../../core/history/replay-plan.js';
import type { FailedTask } from '../../core/rehearsal/report.js';
import type { ObservedWaitingPoint } from '../../core/rehearsal/scenario-run.js';
import {
  createExecutionSnapshot,
  type ExecutionSnapshot,
  getNextTimeoutTime,
} from '../../core/scenario/execution-snapshot.js';
import { ScenarioStepCursor } from '../../core/scenario/scenario-step-cursor.js';
import { LONG_TIMER_MS, listFiredTimers, TimerSchedule } from '../../core/scenario/timer-schedule.js';
import type { NamespaceProxy } from '../proxy/namespace-proxy.js';
import { type ServerCommand, TaskInterceptor } from '../proxy/task-interceptor.js';
import { ActivitySequencer, getPendingActivityKey, ORDERING_TIMEOUT_MS } from './activity-sequencer.js';
import type { DriverOptions, DriverResult } from './driver-types.js';
import { ExecutionTracker } from './execution-tracker.js';
import type { WorkerVariant } from './live-build.js';
import { shortenTimers } from './shorten-timers.js';
import { StepSender } from './step-sender.js';
import { WorkerAssignment } from './worker-assignment.js';

const DEFAULT_TIMEOUT_MS = 60_000;
const POLL_INTERVAL_MS = 100;

/** What follows an inspection of the runs: another one at once, one after the next change, or the end. */
type DriverAction = 'continue' | 'wait' | DriverResult;

/**
 * Advances one run of a scenario from waiting point to waiting point. At each it takes one action, and waits for all
 * of its effects: it sends a step that is due, else releases the oldest activity's response, else a fired timer.
 */
export class ScenarioDriver {
  readonly tracker: ExecutionTracker;
  readonly timers: TimerSchedule;
  readonly steps: StepSender;
  readonly interceptor: TaskInterceptor;
  readonly workers: WorkerAssignment;
  readonly activities: ActivitySequencer;
  readonly points: (ObservedWaitingPoint & { holds: string[]; waitingFor: string })[] = [];
  readonly failedTasks: FailedTask[] = [];
  readonly #proxy: NamespaceProxy;
  readonly #options: DriverOptions;
  readonly #cursor: ScenarioStepCursor;
  readonly #stuckRunIds = new Set<string>();
  /** The runs whose fired timers may reach a worker. */
  readonly #runsWithReleasedTimers = new Set<string>();
  #state: ExecutionSnapshot = createExecutionSnapshot([], new Set());
  #fetched = { historyVersion: -1, time: 0 };
  #tasksAtLastPoint = 0;
  #deadline = 0;
  #lastAdvanceTime = 0;

  constructor(proxy: NamespaceProxy, options: DriverOptions) {
    this.#proxy = proxy;
    this.#options = options;
    this.workers = new WorkerAssignment(proxy, options.scenario.name);
    this.tracker = new ExecutionTracker(proxy);
    this.timers = new TimerSchedule(options.timerPlan);
    this.#cursor = new ScenarioStepCursor(options.scenario.steps, this.timers);
    this.interceptor = new TaskInterceptor(proxy, {
      pathReplacements: options.pathReplacements,
      getActiveHost: () => this.workers.host,
      shouldQueueActivity: () => this.points.length + 1 === options.queuedActivities?.pointIndex,
      isTrackedRun: (runId) => this.tracker.getLabel(runId) !== undefined,
      onStarted: (workflowId, runId) => this.tracker.addStarted(workflowId, runId),
      onCommands: (runId, commands) => this.#shortenTimers(runId, commands),
      onTaskFailed: ({ runId, startedEventId, query }, message) => {
        const workflowType =
          this.tracker.runs.find(({ history }) => history.runId === runId)?.history.workflowType ?? '';
        const eventId = query ? (this.#state.eventCounts.get(runId) ?? 0) : startedEventId + 1;
        const reason = extractCoreReason(message);
        const shown = options.redactMessage(reason);
        // Core's message quotes ids, which can be derived from hidden payloads.
        const code = shown !== reason && message.includes('TMPRL1100') ? 'Nondeterminism error (TMPRL1100): ' : '';
        this.failedTasks.push({ build: this.workers.current.name, workflowType, eventId, message: code + shown });
        this.#stuckRunIds.add(runId);
        if (this.steps.sent) this.steps.sent.hadTaskFailure = true;
      },
    });
    this.activities = new ActivitySequencer(this.interceptor, options);
    this.steps = new StepSender(options.scenario, this.#cursor, proxy, this.interceptor);
  }

  /** Every later task goes to `variant`, including the retries of failed workflow tasks. */
  async switchTo(variant: WorkerVariant): Promise<void> {
    await this.workers.switchTo(variant);
    this.#stuckRunIds.clear();
  }

  async run(): Promise<DriverResult> {
    const { timeout = DEFAULT_TIMEOUT_MS } = this.#options.scenario;
    this.#deadline = performance.now() + timeout;
    while (performance.now() < this.#deadline) {
      this.#options.signal.throwIfAborted();
      const { version, runningTasks } = this.interceptor;
      const action = runningTasks.size > 0 ? 'wait' : await this.#inspectRuns();
      if (typeof action === 'object') return action;
      if (action === 'wait') await this.interceptor.waitForChange(version, POLL_INTERVAL_MS);
    }
    this.#proxy.isDirty = true;
    return this.#reportUnfinished(`It did not finish within ${formatDuration(timeout)}, the scenario's timeout.`, true);
  }

  async #inspectRuns(): Promise<DriverAction> {
    const { interceptor, steps } = this;
    const { historyVersion } = interceptor;
    // The server can also change a history by itself, as when a run times out.
    if (historyVersion !== this.#fetched.historyVersion || performance.now() - this.#fetched.time >= POLL_INTERVAL_MS) {
      await this.tracker.refresh(interceptor.polledEvents);
      this.#fetched = { historyVersion, time: performance.now() };
      // Histories that were fetched during a change may be inconsistent with each other.
      if (interceptor.historyVersion !== historyVersion) return 'continue';
    }
    const state = createExecutionSnapshot(this.tracker.runs, this.#stuckRunIds);
    this.#state = state;

    for (const task of interceptor.pendingTasks) {
      const { runId } = task;
      if (this.tracker.getLabel(runId) === undefined || this.#stuckRunIds.has(runId)) continue;
      if (state.fired.has(runId) && !this.#runsWithReleasedTimers.delete(runId)) continue;
      interceptor.dispatch(task);
    }
    const hasUnpolledActivity = state.activities.some((each) => !each.cancelled && !this.activities.getAttempt(each));
    if (interceptor.runningTasks.size > 0 || this.#runsWithReleasedTimers.size > 0 || state.busy || hasUnpolledActivity)
      return 'wait';
    if (this.#stuckRunIds.size > 0) return { type: 'stuck' };
    if (steps.sent?.outcome) this.#settleStep(state);
    const reason = steps.describeFailure(this.#options.redactMessage);
    if (reason) return { type: 'unfinished', reason };
    if (steps.sent && !this.#cursor.step?.run) return this.#handleEarlyTimer(state) ?? 'wait';
    return this.#advance(state);
  }

  /** A step that has caused no task leaves the run at its point, which now waits for what comes next. */
  #settleStep(state: ExecutionSnapshot): void {
    this.steps.settle(state);
    // The result of an update, also of a rejected one, is requested only now.
    this.#lastAdvanceTime = performance.now();
    const point = state.tasksCompleted === this.#tasksAtLastPoint ? this.points.at(-1) : undefined;
    if (point?.activities.length === 0) point.waitingFor = this.#cursor.describeWait(state, []);
  }

  async #advance(state: ExecutionSnapshot): Promise<DriverAction> {
    const { interceptor, steps } = this;
    const cursor = this.#cursor;
    const ended = !isRunOpen(this.tracker.mainHistory ?? { events: [] });
    const activities = this.activities.selectAwaited(state.activities);
    if (state.tasksCompleted !== this.#tasksAtLastPoint && (!ended || activities.length > 0)) {
      this.#tasksAtLastPoint = state.tasksCompleted;
      this.#lastAdvanceTime = performance.now();
      const index = this.points.length + 1;
      this.points.push({
        index,
        waitingFor: cursor.describeWait(state, activities),
        holds: [],
        eventCounts: state.eventCounts,
        activities: activities.map((activity) => ({ key: getPendingActivityKey(activity), name: activity.step.name })),
      });
      const variant = this.#options.switches?.get(index);
      if (variant) await this.switchTo(variant);
      interceptor.deliverQueuedActivities();
    }

    const due = !steps.sent && cursor.isDue(state, activities, ended);
    const { hold, waitFor, stop, query, run, to } = (due && cursor.step) || {};
    if (due && ended && !(waitFor || stop || query || run || to || activities.length > 0))
      return this.#reportStall(state, ended);
    if (hold || (waitFor && !(typeof waitFor === 'object' && 'query' in waitFor))) {
      if (hold) this.points.at(-1)?.holds.push(hold);
      cursor.advance(state);
      return this.#advance(state);
    }

    const call = cursor.step?.during || cursor.isIdle(state, activities) ? interceptor.deferredCalls[0] : undefined;
    const early = (due || call || activities.length > 0) && this.#handleEarlyTimer(state);
    if (early) return early;
    if (stop) return { type: 'stopped' };
    if (due) {
      steps.send(this.workers.current.live);
      return 'wait';
    }
    if (call) await this.#releaseDeferredCall();
    else if (activities.length > 0) return this.activities.releaseNextResponse(activities, this.workers.current.name);
    else if (state.fired.size > 0) return this.#releaseFiredTimers(state);
    else return this.#waitForTimers(state, ended);
    return 'continue';
  }

  /** An update's call returns only when the update ends, so a new workflow task also counts as its effect. */
  async #releaseDeferredCall(): Promise<void> {
    const { interceptor } = this;
    this.#lastAdvanceTime = performance.now();
    await Promise.race([
      interceptor.deferredCalls.shift()?.(),
      interceptor.waitForChange(interceptor.version, ORDERING_TIMEOUT_MS),
    ]);
    interceptor.notifyChange();
  }

  /** A timer has fired while another action was due. If it was shortened, that is too early. */
  #handleEarlyTimer(state: ExecutionSnapshot): DriverAction | undefined {
    return state.fired.size === 0 ? undefined : this.#releaseFiredTimers(state, listFiredTimers(state));
  }

  #releaseFiredTimers(state: ExecutionSnapshot, early = this.timers.findFiredOutOfOrder(state)): DriverAction {
    const timerPlan = this.timers.planAfterRace(early);
    if (timerPlan) return { type: 'restart', timerPlan };
    for (const timer of listFiredTimers(state)) this.timers.markFired(timer);
    for (const runId of state.fired.keys()) this.#runsWithReleasedTimers.add(runId);
    return 'continue';
  }

  #waitForTimers(state: ExecutionSnapshot, ended: boolean): DriverAction {
    const { steps, timers } = this;
    if (ended && !this.#cursor.step) return steps.hasPendingUpdates ? 'wait' : { type: 'finished' };
    const first = timers.findEarliest(state.timers);
    if (
      (first && timers.getTimer(first).shortenedMs) ||
      state.timers.some((each) => timers.getTimer(each).durationMs < LONG_TIMER_MS)
    )
      return 'wait';
    const isCallPending = steps.sent || steps.hasPendingUpdates;
    if (isCallPending && performance.now() - this.#lastAdvanceTime < ORDERING_TIMEOUT_MS) return 'wait';

    const timerPlan =
      first && this.#options.scenario.shortenTimers && timers.extendPlan(first, Date.now() - first.startedAt);
    if (timerPlan) return { type: 'restart', timerPlan };
    const firesBeforeDeadline =
      getNextTimeoutTime(this.tracker.runs, state) - Date.now() < this.#deadline - performance.now();
    return firesBeforeDeadline || steps.sent || state.activities.length > 0 ? 'wait' : this.#reportStall(state, ended);
  }

  #reportStall(state: ExecutionSnapshot, ended: boolean): DriverResult {
    if (ended) return { type: 'unfinished', reason: `The workflow ended before ${this.#cursor.formatStep()}.` };
    return this.#reportUnfinished(
      state.timers.length > 0
        ? 'Give the scenario shortenTimers: true, or a step that unblocks the run.'
        : 'Add the step that unblocks the run, or { stop: true } if it never ends.',
    );
  }

  #reportUnfinished(advice: string, timedOut = false): DriverResult {
    const [state, cursor] = [this.#state, this.#cursor];
    const retried = state.activities
      .map((each) => this.activities.getAttempt(each))
      .find((attempt) => attempt?.lastFailure);
    const waiting = this.steps.sent && cursor.step?.run ? `${cursor.formatStep()} to return` : undefined;
    const awaited =
      state.busy ?? (state.activities.length > 0 ? undefined : waiting) ?? cursor.describeWait(state, state.activities);
    const detail = retried
      ? `, which has failed up to attempt ${retried.number} (${this.#options.redactMessage(retried.lastFailure?.message ?? '')})`
      : '';
    const nextStepNote =
      cursor.step && !this.steps.sent ? ` The scenario has not executed ${cursor.formatStep()}.` : '';
    return {
      type: 'unfinished',
      reason: `The run waits for ${awaited}${detail}.${nextStepNote} ${advice}`,
      cause: timedOut && !retried ? 'timeout' : undefined,
    };
  }

  #shortenTimers(runId: string, commands: ServerCommand[]): void {
    const [state, cursor, { sent }] = [this.#state, this.#cursor, this.steps];
    const stateAfterTask = { ...state, timersFired: state.timersFired + listFiredTimers(state).length };
    const passive =
      Boolean(this.#options.scenario.shortenTimers) &&
      !(sent && cursor.step?.run) &&
      cursor.isPassive(stateAfterTask, sent ? 1 : 0);
    shortenTimers(commands, { timers: this.timers, runLabel: this.tracker.getLabel(runId) ?? '', state, passive });
  }
}
