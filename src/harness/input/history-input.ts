import type { HistoryScope } from '../../core/check/expectations.js';
import type { Report } from '../../core/check/report.js';
import type { History, HistorySource } from '../../core/history/history.js';
import type { Checker, CheckerOptions } from '../check/checker.js';
import type { OperationOptions } from '../events.js';
import type { ServerOptions } from '../server/options.js';

/** Which histories a command works on. */
export interface InputOptions extends ServerOptions, OperationOptions {
  /** Files, directories and globs, or `-` for stdin. By default, the config's `histories`. */
  readonly paths?: readonly string[] | undefined;
  /** Finding no history is not an error. */
  readonly allowEmpty?: boolean | undefined;
  /** @internal Files that were found already. They replace `paths`. */
  readonly fileSet?: FileSet | undefined;
  /** @internal The worker's task queues, besides the one in its worker options. */
  readonly workerTaskQueues?: readonly string[] | undefined;
  /** @internal Resolves to false for a listed run that belongs to another worker. */
  readonly acceptRun?:
    | ((run: Pick<History, 'workflowId' | 'runId' | 'workflowType' | 'taskQueue'>) => Promise<boolean>)
    | undefined;
}

/** The history files of a command, or of its shard. */
export interface FileSet extends Pick<HistoryInput, 'scope' | 'allShards'> {
  readonly sources: readonly HistorySource[];
  /** No path was given or configured, and the command can run with no history. */
  readonly isOptional: boolean;
}

/** Histories from files or from a server. */
export interface HistoryInput {
  readonly scope: HistoryScope;
  /** The files of all shards together. */
  readonly allShards?: { readonly scope: HistoryScope; readonly names: readonly string[] };
  /** The number of sources, if it is known before listing. */
  readonly expectedSourceCount: number | undefined;
  readonly remoteCodec?: CheckerOptions['remoteCodec'];
  /** Call it once. A server's default query needs the checker's worker options. */
  listSources(
    checker: Pick<Checker, 'getPrimaryBundle'>,
  ): Promise<Iterable<HistorySource> | AsyncIterable<HistorySource>>;
  getTotalCount(): number | undefined;
  /** The report's fields about the input, once it has been read. `checkedCount` defaults to the number read. */
  getSummary(checkedCount?: number): Partial<Pick<Report, 'selection' | 'shard' | 'problems'>>;
  /** Checks the Schedules of the worker's task queues. Only a server has any. */
  checkSchedules?(checker: Checker): Promise<Partial<Pick<Report, 'schedules' | 'problems'>>>;
  close(): Promise<void>;
}

/** Completes a check's input once its histories are checked: the input's summary, and the check of its Schedules. */
export async function finishInput(
  input: HistoryInput,
  checker: Checker,
  checkedCount: number,
): Promise<Partial<Pick<Report, 'selection' | 'shard' | 'schedules'>> & Pick<Report, 'problems'>> {
  const summary = input.getSummary(checkedCount);
  const scheduleFields = await input.checkSchedules?.(checker);
  return {
    ...summary,
    ...scheduleFields,
    problems: [...(summary.problems ?? []), ...(scheduleFields?.problems ?? [])],
  };
}
