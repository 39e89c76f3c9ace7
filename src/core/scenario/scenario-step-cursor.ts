import type { ScenarioStep } from '../config/recording-config.js';
import { formatScenarioStep } from '../config/scenario.js';
import { formatDuration } from '../duration.js';
import type { ExecutionSnapshot, PendingStep } from './execution-snapshot.js';
import { LONG_TIMER_MS, type TimerSchedule } from './timer-schedule.js';

/** A run that polls on a short timer is never idle, so a step is sent after this many have fired. */
const MAX_SHORT_TIMER_COUNT = 3;

/** A scenario's steps, and the position of one run in them. */
export class ScenarioStepCursor {
  /** The index of the next step, or of the one in progress. */
  index = 0;
  readonly #steps: readonly ScenarioStep[];
  readonly #timers: TimerSchedule;
  #firedAtLastStep = 0;
  #queriedAtTask = -1;

  constructor(steps: readonly ScenarioStep[], timers: TimerSchedule) {
    this.#steps = steps;
    this.#timers = timers;
  }

  get step(): ScenarioStep | undefined {
    return this.#steps[this.index];
  }

  /** "step 2 (signal approve)". */
  formatStep(index = this.index): string {
    return `step ${index + 1} (${formatScenarioStep(this.#steps[index] ?? {})})`;
  }

  /** Whether the steps after the next `skipCount` send nothing until the run makes progress by itself. */
  isPassive(state: ExecutionSnapshot, skipCount: number): boolean {
    const next = this.#steps
      .slice(this.index + skipCount)
      .find(({ hold, waitFor }) => !hold && !this.#isMet(waitFor, state));
    if (!next) return true;
    const { waitFor, during } = next;
    return typeof waitFor === 'object' ? !('query' in waitFor) : waitFor === 'end' || typeof during === 'string';
  }

  advance(state: ExecutionSnapshot): void {
    this.index++;
    this.#firedAtLastStep = state.timersFired;
    this.#queriedAtTask = -1;
  }

  /** Postpones a `waitFor` query that returned another value until the next workflow task has completed. */
  deferQuery(state: ExecutionSnapshot): void {
    this.#queriedAtTask = state.tasksCompleted;
  }

  /** No activity is pending, and no timer that is about to fire by itself. */
  isIdle(state: ExecutionSnapshot, activities: readonly PendingStep[]): boolean {
    const short = state.timers.some((timer) => this.#timers.getTimer(timer).durationMs < LONG_TIMER_MS);
    return activities.length === 0 && (!short || state.timersFired - this.#firedAtLastStep >= MAX_SHORT_TIMER_COUNT);
  }

  /** Whether the next step can be executed. `activities` are those that the run still waits for. */
  isDue(state: ExecutionSnapshot, activities: readonly PendingStep[], ended: boolean): boolean {
    if (!this.step) return false;
    const { waitFor, during } = this.step;
    if (typeof during === 'string') return activities.some(({ step }) => step.name === during);
    if (during) return state.timers.length > 0;
    if (!waitFor) return this.isIdle(state, activities);
    if (waitFor === 'end') return ended;
    return 'query' in waitFor ? this.#queriedAtTask !== state.tasksCompleted : this.#isMet(waitFor, state);
  }

  /** What the runs wait for: "activity charge", "signal approve", "timer 30d". */
  describeWait(state: ExecutionSnapshot, activities: readonly PendingStep[]): string {
    const names = [...new Set(activities.map(({ step }) => step.name))];
    if (names.length > 0) return `${names.length > 1 ? 'activities' : 'activity'} ${names.join(' and ')}`;
    const next = this.#steps
      .slice(this.index)
      .find(({ hold, query, waitFor }) => !hold && !query && !this.#isMet(waitFor, state));
    const due = next?.during ? typeof next.during !== 'string' : this.isIdle(state, activities);
    if (next && due && !next.waitFor && !next.stop) return formatScenarioStep(next);
    const timer = this.#timers.findEarliest(state.timers);
    return timer
      ? `timer ${formatDuration(roundDuration(this.#timers.getTimer(timer).durationMs))}`
      : 'a signal or an update';
  }

  #isMet(waitFor: ScenarioStep['waitFor'], state: ExecutionSnapshot): boolean {
    if (typeof waitFor !== 'object' || 'query' in waitFor) return false;
    if ('timers' in waitFor) return state.timersFired >= waitFor.timers;
    return state.activitiesEnded.filter((name) => name === waitFor.activity).length >= (waitFor.times ?? 1);
  }
}

/** A long timer that is computed from the clock differs by some milliseconds from run to run. */
function roundDuration(ms: number): number {
  const unit = ms >= 3_000_000 ? 60_000 : ms >= 10_000 ? 1000 : 1;
  return Math.round(ms / unit) * unit;
}
