import { createActivityKey } from '../../core/rehearsal/activity-calls.js';
import type { PendingStep } from '../../core/scenario/execution-snapshot.js';
import type { ActivityAttempt, TaskInterceptor } from '../proxy/task-interceptor.js';
import type { DriverOptions, DriverResult } from './driver-types.js';
import { BLOCKED_ACTIVITY_FAILURE_TYPE } from './scenario-activities.js';

/** How long a slow activity or function step may delay the responses that are ready after it. */
export const ORDERING_TIMEOUT_MS = 2000;

export function getPendingActivityKey({ run, step }: PendingStep): string {
  return createActivityKey(run.history.runId, step.id);
}

/** Forwards the responses of activities to the server in the order in which the activities were scheduled. */
export class ActivitySequencer {
  /** The activities that had a failed attempt. */
  readonly failedNames = new Set<string>();
  readonly #interceptor: TaskInterceptor;
  readonly #options: DriverOptions;
  /** By activity key, when its cancellation was first seen. */
  readonly #cancellationTimes = new Map<string, number>();
  #pending: readonly PendingStep[] = [];

  constructor(interceptor: TaskInterceptor, options: DriverOptions) {
    this.#interceptor = interceptor;
    this.#options = options;
  }

  getAttempt(activity: PendingStep): ActivityAttempt | undefined {
    return this.#interceptor.attemptsByKey.get(getPendingActivityKey(activity));
  }

  /** Takes the pending activities, and returns those to wait for. A cancelled one that keeps running times out. */
  selectAwaited(pending: readonly PendingStep[]): PendingStep[] {
    this.#pending = pending;
    return pending.filter((activity) => {
      if (!activity.cancelled) return true;
      const attempt = this.getAttempt(activity);
      const cancelledAt = this.#cancellationTimes.getOrInsert(getPendingActivityKey(activity), performance.now());
      return attempt && (attempt.deferredResponse || performance.now() - cancelledAt < ORDERING_TIMEOUT_MS);
    });
  }

  isSettled(key: string): boolean {
    return !this.#cancellationTimes.has(key) && !this.#pending.map(getPendingActivityKey).includes(key);
  }

  /** Forwards one response, unless none is ready or the response ends the scenario. */
  async releaseNextResponse(awaited: readonly PendingStep[], buildName: string): Promise<'wait' | DriverResult> {
    const activity = awaited.find((candidate) => this.getAttempt(candidate)?.deferredResponse);
    const attempt = activity && this.getAttempt(activity);
    if (!activity || !attempt?.deferredResponse) return 'wait';
    const { receivedAt, failure } = attempt.deferredResponse;
    if (activity !== awaited[0] && performance.now() - receivedAt < ORDERING_TIMEOUT_MS) return 'wait';

    const { name } = activity.step;
    const { queuedActivities, redactMessage } = this.#options;
    const failureType = failure?.applicationFailureInfo?.type;
    if (failureType === BLOCKED_ACTIVITY_FAILURE_TYPE)
      return { type: 'unfinished', reason: '', cause: 'blocked-activity' };
    if (failureType === 'NotFoundError' && /is not registered/.test(failure?.message ?? '')) {
      const reason = `${buildName} has no activity ${name}. Add it to the worker options, or fake it in the scenario's "activities".`;
      return { type: 'unfinished', reason, cause: 'no-activity' };
    }
    if (failure && attempt.wasQueued && !queuedActivities?.expectedFailures.includes(name)) {
      const reason = `Activity ${name} fails on ${buildName} with the input that was scheduled before the switch: ${redactMessage(failure.message ?? '')}`;
      return { type: 'unfinished', reason };
    }
    if (failure) this.failedNames.add(name);
    await this.#interceptor.releaseResponse(attempt);
    // A workflow task or the next attempt follows.
    return 'wait';
  }
}
