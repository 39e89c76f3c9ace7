import { computeShortenedDuration } from '../steps/shortened-duration.js';
import type { ExecutionSnapshot, PendingStep } from './execution-snapshot.js';

/** Shorter timers are never shortened. */
export const LONG_TIMER_MS = 1000;

/**
 * The shortened duration of each timer. The server can't fire a timer early, so a timer must be shortened when it
 * starts, before it is known whether and when it has to fire. A scenario that blocks on a long timer is run again with
 * that timer in the plan. If a shortened timer fires too early, the next attempt gives it a longer duration.
 */
export type TimerPlan = ReadonlyMap<string, number>;

export interface ShortenedTimer {
  readonly runLabel: string;
  readonly timerId: string;
  /** The duration that the workflow requested. */
  readonly durationMs: number;
  readonly shortenedMs: number;
}

interface StartedTimer {
  readonly durationMs: number;
  /** On a virtual clock that advances whenever a timer fires. */
  readonly dueAt: number;
  readonly shortenedMs?: number;
}

const createTimerKey = (runLabel: string, timerId: string): string => `${runLabel}/${timerId}`;

/** The timers that have fired, and whose workflow task is still to run. */
export function listFiredTimers({ timers, fired }: ExecutionSnapshot): PendingStep[] {
  return timers.filter(({ run, step }) => fired.get(run.history.runId)?.includes(step.id));
}

/** The timers of one attempt at a scenario, with the durations that the workflows requested. */
export class TimerSchedule {
  readonly shortenedTimers: ShortenedTimer[] = [];
  readonly #plan: TimerPlan;
  readonly #started = new Map<string, StartedTimer>();
  #clock = 0;

  constructor(plan: TimerPlan) {
    this.#plan = plan;
  }

  /** Returns the duration to send to the server. `competingTimers` is given only if the run waits for nothing else. */
  start(runLabel: string, timerId: string, durationMs: number, competingTimers?: readonly PendingStep[]): number {
    const key = createTimerKey(runLabel, timerId);
    const dueAt = this.#clock + durationMs;
    const isEarliest = competingTimers?.every((competingTimer) => this.getTimer(competingTimer).dueAt > dueAt);
    const shortenedMs = this.#plan.get(key) ?? (isEarliest ? computeShortenedDuration(0) : Infinity);
    const isShortened = durationMs >= LONG_TIMER_MS && shortenedMs < durationMs;
    this.#started.set(key, { durationMs, dueAt, ...(isShortened && { shortenedMs }) });
    if (isShortened) this.shortenedTimers.push({ runLabel, timerId, durationMs, shortenedMs });
    return isShortened ? shortenedMs : durationMs;
  }

  getTimer({ run, step }: PendingStep): StartedTimer {
    const durationMs = Number(step.options.duration);
    return this.#started.get(createTimerKey(run.label, step.id)) ?? { durationMs, dueAt: this.#clock + durationMs };
  }

  /** The timer that would fire first if none were shortened. */
  findEarliest(timers: readonly PendingStep[]): PendingStep | undefined {
    return timers.toSorted((a, b) => this.getTimer(a).dueAt - this.getTimer(b).dueAt)[0];
  }

  /** The timers that have fired although another was due before them. */
  findFiredOutOfOrder(state: ExecutionSnapshot): PendingStep[] {
    const first = this.findEarliest(state.timers);
    return listFiredTimers(state).filter((timer) => first && this.getTimer(timer).dueAt > this.getTimer(first).dueAt);
  }

  markFired(timer: PendingStep): void {
    this.#clock = Math.max(this.#clock, this.getTimer(timer).dueAt);
  }

  /** The plan for another attempt, in which a timer that has run for `elapsedMs` fires soon after. */
  extendPlan({ run, step }: PendingStep, elapsedMs: number): TimerPlan | undefined {
    const key = createTimerKey(run.label, step.id);
    return this.#plan.has(key) ? undefined : new Map(this.#plan).set(key, computeShortenedDuration(2 * elapsedMs));
  }

  /** The plan for another attempt, if any of `earlyTimers`, which fired too early, was shortened. */
  planAfterRace(earlyTimers: readonly PendingStep[]): TimerPlan | undefined {
    const extendedTimers = earlyTimers.flatMap((timer): [string, number][] => {
      const { shortenedMs } = this.getTimer(timer);
      return shortenedMs
        ? [[createTimerKey(timer.run.label, timer.step.id), computeShortenedDuration(2 * shortenedMs + 100)]]
        : [];
    });
    return extendedTimers.length > 0 ? new Map([...this.#plan, ...extendedTimers]) : undefined;
  }
}
