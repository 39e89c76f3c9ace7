import type { Report } from '../../core/check/report.js';
import { getErrorMessage, type Problem, ReplayCheckError, toProblem } from '../../core/error.js';
import type { OperationOptions } from '../events.js';
import { isServerInputRequested } from '../input/input.js';
import { RpcChildProcess } from '../process/child-process.js';
import { FileWatcher } from '../watch/file-watcher.js';
import { getProjectRootPaths, mergeWatchedPaths, type WatchedPaths } from '../watch/watched-paths.js';
import type { IterationNotification, IterationService, RetrySummary, WatchedCommand } from './watch-process.js';

export interface WatchOptions extends OperationOptions {
  /** Its options cross to another process, so they must be plain data. */
  readonly command: WatchedCommand;
  /** Files and directories that the caller writes, whose changes do not trigger a check. */
  readonly outputs: readonly string[];
}

export type WatchEvent =
  /** These files were saved, so a check starts. A check in progress is cancelled. */
  | { readonly type: 'saved'; readonly files: readonly string[] }
  /** The last failures have been replayed, and the other histories are next. */
  | ({ readonly type: 'retried' } & RetrySummary)
  | { readonly type: 'checked'; readonly report: Report }
  /** The check could not start. */
  | { readonly type: 'broken'; readonly problem: Problem };

/** Checks, and again after each save, until the signal aborts. It rejects at once if the first check can't start. */
export async function watch(
  { command, outputs, signal, events }: WatchOptions,
  onEvent: (event: WatchEvent) => unknown,
): Promise<never> {
  const { options } = command;
  const readsServer = command.name === 'check' && (isServerInputRequested(command.options) || command.options.fleet);
  if (readsServer || options.paths?.includes('-')) {
    throw new ReplayCheckError('bad-flag', '--watch reads the histories again after each save, so it needs files.', {
      next: 'Save them first, with `replay-check pull` or `replay-check convert`.',
    });
  }
  const fileWatcher = new FileWatcher(outputs, signal);
  let inputs: WatchedPaths | undefined;
  let failed: readonly string[] = [];

  /** One check, unless a save cancels it. It has a process of its own, since Node never reloads a module. */
  const runIteration = async (): Promise<Report | undefined> => {
    const startedAt = Date.now();
    const { promise: bundled, resolve: onBundled } = Promise.withResolvers<void>();
    const onNotification = (notification: IterationNotification): void => {
      if (notification.type === 'retried') onEvent(notification);
      else if (notification.type === 'inputs') {
        // What a broken build would have read is not known, and the fix can be in any file.
        inputs = notification.complete
          ? notification.inputs
          : mergeWatchedPaths(notification.inputs, inputs, getProjectRootPaths(options));
        fileWatcher.watchPaths(inputs, startedAt);
        onBundled();
      } else events?.emit(notification);
    };
    const child = new RpcChildProcess<IterationService>(new URL('./watch-process.js', import.meta.url), {
      cwd: '.',
      onNotification,
    });
    try {
      // Installs and bundles run to completion; otherwise frequent saves would keep restarting them.
      const superseded = Promise.all([fileWatcher.waitForChange(), bundled]).then(() => undefined);
      return await Promise.race([child.call('runCommand', command, failed), superseded]);
    } catch (error) {
      signal?.throwIfAborted();
      if (!inputs)
        throw error instanceof ReplayCheckError ? error : new ReplayCheckError('unexpected', getErrorMessage(error));
      fileWatcher.watchPaths(mergeWatchedPaths(inputs, getProjectRootPaths(options)), startedAt);
      await onEvent({ type: 'broken', problem: toProblem(error) });
      return undefined;
    } finally {
      await child.close();
    }
  };

  try {
    for (;;) {
      const report = await runIteration();
      if (report) {
        failed = updateFailingHistories(report, failed);
        await onEvent({ type: 'checked', report });
      }
      await onEvent({ type: 'saved', files: await fileWatcher.takeChangedFiles() });
    }
  } finally {
    await fileWatcher.close();
  }
}

/** A build that can't run fails every history, so its results are ignored. A history that `bail` skipped keeps its state. */
function updateFailingHistories({ builds, results }: Report, previousFailures: readonly string[]): readonly string[] {
  if (builds.some(({ problem }) => problem)) return previousFailures;
  const seen = new Set(results.map(({ history }) => history));
  const failing = results.filter(({ exit }) => exit > 0).map(({ history }) => history);
  return [...new Set([...failing, ...previousFailures.filter((name) => !seen.has(name))])];
}
