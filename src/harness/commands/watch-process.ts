// The process in which one check of a watch runs.
import type { HarnessEvent } from '../../core/check/event.js';
import type { Report } from '../../core/check/report.js';
import type { HistorySource } from '../../core/history/history.js';
import { EventStream } from '../events.js';
import { sendNotification, serveRpc } from '../process/serve.js';
import { collectWatchedPaths, type WatchedPaths } from '../watch/watched-paths.js';
import { type CheckOptions, check, type SourceOrderer } from './check.js';
import { type ExploreOptions, explore } from './explore.js';

export interface RetrySummary {
  /** How many of the last check's failing files were replayed, and how many files remain. */
  readonly retried: number;
  readonly remaining: number;
  readonly stillFailing: readonly string[];
}

export type IterationNotification =
  | Exclude<HarnessEvent, { type: 'result' }>
  | { readonly type: 'inputs'; readonly inputs: WatchedPaths; readonly complete: boolean }
  | ({ readonly type: 'retried' } & RetrySummary);

/** The command that each iteration runs. */
export type WatchedCommand =
  | { readonly name: 'check'; readonly options: CheckOptions }
  | { readonly name: 'explore'; readonly options: ExploreOptions };

export type IterationService = {
  /** The histories named in `previousFailures` are replayed first. */
  runCommand(command: WatchedCommand, previousFailures: readonly string[]): Promise<Report>;
};

const notifyParent: (notification: IterationNotification) => void = sendNotification;

serveRpc({
  async runCommand(command, previousFailures) {
    const events = new EventStream();
    events.subscribeAll((event) => event.type === 'result' || notifyParent(event));
    const pendingNotifications: Promise<void>[] = [];
    const onBuildsOpened: CheckOptions['onBuildsOpened'] = (builds, project) => {
      const notified = collectWatchedPaths(project, builds, command.options).then(({ inputs, complete }) =>
        notifyParent({ type: 'inputs', inputs, complete: complete && !project.worker }),
      );
      pendingNotifications.push(notified);
    };
    const failedNames = new Set(previousFailures);
    const orderSources: SourceOrderer = (sources) => {
      const { failed = [], other = [] } = Object.groupBy(sources as Iterable<HistorySource>, ({ name }) =>
        failedNames.has(name) ? 'failed' : 'other',
      );
      if (failed.length > 0 && other.length > 0) notifyWhenRetried(events, failed, other.length);
      return [...failed, ...other];
    };

    const report = await (command.name === 'check'
      ? check({ ...command.options, events, onBuildsOpened }, orderSources)
      : explore({ ...command.options, events, onBuildsOpened }));
    await Promise.all(pendingNotifications);
    // Workers that were skipped have reported no inputs.
    if (report.workers) notifyParent({ type: 'inputs', inputs: { files: [], directories: [] }, complete: false });
    return report;
  },
} satisfies IterationService);

function notifyWhenRetried(events: EventStream, sources: readonly HistorySource[], remaining: number): void {
  const names = new Set(sources.map(({ name }) => name));
  const waiting = new Set(names);
  const failing = new Set<string>();
  const unsubscribers = [
    events.subscribe('result', ({ result: { history, exit, findings } }) => {
      if (findings[0]?.kind === 'build-problem') for (const unsubscribe of unsubscribers) unsubscribe();
      waiting.delete(history);
      if (exit > 0 && names.has(history)) failing.add(history);
    }),
    // Progress follows the last result of a file.
    events.subscribe('progress', () => {
      if (waiting.size > 0) return;
      for (const unsubscribe of unsubscribers) unsubscribe();
      notifyParent({ type: 'retried', retried: names.size, remaining, stillFailing: [...failing].sort() });
    }),
  ];
}
