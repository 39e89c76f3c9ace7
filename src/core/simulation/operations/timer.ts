import type { coresdk } from '@temporalio/proto';
import { formatDuration } from '../../duration.js';
import { toMilliseconds } from '../../history/proto-values.js';
import type { Operation, OperationContext } from './operation.js';

/** The server caps a timer at 100 years. */
const MAX_DURATION_MS = 100 * 365 * 86_400_000;

export function startTimer(command: coresdk.workflow_commands.IStartTimer, context: OperationContext): Operation {
  const { log } = context;
  const { seq, startToFireTimeout } = command;
  const timerId = String(seq);
  const durationMs = toMilliseconds(startToFireTimeout);
  const started = log.addCommand('TimerStarted', { timerId, startToFireTimeout });
  return {
    key: context.createKey('timer', ''),
    label: `timer ${formatDuration(durationMs)}`,
    fireTimeMs: log.nowMs + Math.min(durationMs, MAX_DURATION_MS),
    listOutcomes: () => ['fires'],
    resolve() {
      log.appendEvent('TimerFired', { timerId, startedEventId: started.eventId });
      context.addJob({ fireTimer: { seq } });
      return false;
    },
    cancel() {
      if (started.eventId) log.addCommand('TimerCanceled', { timerId, startedEventId: started.eventId });
      else started.isDropped = true;
      return false;
    },
  };
}
