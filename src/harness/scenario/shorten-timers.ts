import { toMilliseconds } from '../../core/history/proto-values.js';
import type { ExecutionSnapshot } from '../../core/scenario/execution-snapshot.js';
import { listFiredTimers, type TimerSchedule } from '../../core/scenario/timer-schedule.js';
import type { ServerCommand } from '../proxy/task-interceptor.js';

export interface TimerShorteningContext {
  readonly timers: TimerSchedule;
  readonly runLabel: string;
  /** The state of the runs when the workflow task started. */
  readonly state: ExecutionSnapshot;
  /** The scenario has `shortenTimers`, and sends no step until the run makes progress by itself. */
  readonly passive: boolean;
}

/** Mutates the commands of one workflow task to shorten the timers that have to fire. */
export function shortenTimers(
  commands: readonly ServerCommand[],
  { timers, runLabel, state, passive }: TimerShorteningContext,
): void {
  const starts = commands.flatMap(({ startTimerCommandAttributes }) => startTimerCommandAttributes ?? []);
  const cancelled = commands.map(({ cancelTimerCommandAttributes }) => cancelTimerCommandAttributes?.timerId);
  const hasCalls = commands.some(
    (each) =>
      each.scheduleActivityTaskCommandAttributes ||
      each.startChildWorkflowExecutionCommandAttributes ||
      each.scheduleNexusOperationCommandAttributes,
  );
  const waitsOnlyForTimers =
    starts.length === 1 && !hasCalls && state.activities.length === 0 && state.eventCounts.size === 1;
  const fired = listFiredTimers(state);
  const competingTimers = state.timers.filter((each) => !fired.includes(each) && !cancelled.includes(each.step.id));
  for (const start of starts) {
    const requestedMs = toMilliseconds(start.startToFireTimeout);
    const effectiveMs = timers.start(
      runLabel,
      start.timerId ?? '',
      requestedMs,
      passive && waitsOnlyForTimers ? competingTimers : undefined,
    );
    if (effectiveMs !== requestedMs)
      start.startToFireTimeout = {
        seconds: Math.floor(effectiveMs / 1000) as never,
        nanos: (effectiveMs % 1000) * 1e6,
      };
  }
}
