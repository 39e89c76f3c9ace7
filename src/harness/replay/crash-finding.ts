import { formatDuration } from '../../core/duration.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { Finding } from '../../core/finding.js';
import { ChildProcessCrashedError } from '../process/child-process.js';
import type { SourceMap } from '../sdk/source-map.js';

const HEAP_EXHAUSTED_PATTERN =
  /JavaScript heap out of memory|invalid (array length|table size|size error)|Allocation failed/i;

/** Explains why a process could not load its build. */
export function createStartupError(error: unknown): unknown {
  if (!(error instanceof ChildProcessCrashedError)) return error;
  const { watchdogReport, exitReason, output } = error;
  const message = watchdogReport
    ? `The build did not load within ${formatDuration(watchdogReport.limit)}.`
    : `The build's process ended with ${exitReason} while it loaded.`;
  const reason = /^\w*Error\b.*/m.exec(output)?.[0];
  return new ReplayCheckError('build-crashed', reason ? `${message} ${reason}` : message, {
    next: 'The worker options module must not connect, start a worker or exit. Run `replay-check explain FILE --inspect` to see its output.',
  });
}

/** The finding for a history whose replay crashed its process or threw. */
export function createCrashFinding(error: unknown, sourceMap: SourceMap): Finding {
  if (!(error instanceof ChildProcessCrashedError))
    return {
      kind: 'replay-crashed',
      message: getErrorMessage(error),
      ...(error instanceof ReplayCheckError && error.next && { fix: error.next }),
    };
  const { watchdogReport, output, exitReason } = error;
  const location = sourceMap.locateStack(watchdogReport?.stack ?? []);
  if (watchdogReport?.cause === 'never-yields') {
    return {
      kind: 'never-yields',
      message: `The workflow ran for ${formatDuration(watchdogReport.limit)} without yielding. A worker would fail the task with TMPRL1101.`,
      fix: 'Make the loop end, or wait in it for a timer, an activity or a condition. Move long computations into an activity.',
      ...location,
    };
  }
  if (watchdogReport?.cause === 'out-of-memory' || HEAP_EXHAUSTED_PATTERN.test(output)) {
    return {
      kind: 'out-of-memory',
      message: `The workflow ran out of memory${watchdogReport ? `: it took more than ${watchdogReport.limit} MiB` : ''}.`,
      fix: 'Find the array, map or string that grows without bound.',
      ...location,
    };
  }
  // The rest of the output may hold payloads.
  const panic = /panicked at (\S+?):?\n/.exec(output)?.[1]?.replace(/.*[\\/]/, '');
  const message = watchdogReport
    ? `The replay made no progress for ${formatDuration(watchdogReport.limit)}, outside workflow code.`
    : `The replay's process ended with ${exitReason}.`;
  return {
    kind: 'replay-crashed',
    message: panic ? `The SDK's core panicked at ${panic}.` : message,
    fix: 'Run `replay-check explain FILE --inspect` to see what the process prints.',
  };
}
