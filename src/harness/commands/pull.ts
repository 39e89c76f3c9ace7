import path from 'node:path';
import type { RunSelectionSummary } from '../../core/check/report.js';
import type { Problem } from '../../core/error.js';
import type { ListedRun } from '../../core/selection/run-selection.js';
import { compareText } from '../../core/text.js';
import type { Checker } from '../check/checker.js';
import type { InputOptions } from '../input/history-input.js';
import { type OpenedQuery, ServerInput } from '../input/server-input.js';
import { loadProject, type Project, type ProjectOptions, planBuilds } from '../project/project.js';
import type { HistoryScrubber } from '../scrub/history-scrubber.js';
import type { RunSource } from '../server/fetch.js';
import { HistorySaver } from '../server/history-saver.js';
import { PULLED_DIRECTORY_NAME, PullDirectory } from '../server/pull-directory.js';
import { findRunsById } from '../server/run-listing.js';

/** Enough to keep the replay processes busy while scrubbing. */
const MAX_CONCURRENT_SAVES = 16;

export interface PullOptions extends ProjectOptions, Omit<InputOptions, 'paths' | 'includePinned'> {
  /** By default `pulled-histories`, or `scrubbed-histories`, in the project's directory. */
  readonly out?: string | undefined;
  /** Keep one history for each execution path of a workflow, counting those already in the directory. */
  readonly distinct?: boolean | undefined;
  /** Replace the text and numbers in each history, and keep it only if its verdict stays the same. */
  readonly scrub?: boolean | undefined;
  /** With `scrub`, do not replace JSON numbers. */
  readonly keepNumbers?: boolean | undefined;
  /** Rewrite the saved histories of closed runs too. Those of open runs are always updated. */
  readonly refresh?: boolean | undefined;
}

export interface PullReport {
  /** Where the files are. For unscrubbed histories and an `out` that has other files, it is a subdirectory of `out`. */
  readonly folder: string;
  readonly selection: Omit<RunSelectionSummary, 'checked'>;
  /** The files that were written. */
  readonly saved: readonly string[];
  /** Those of `saved` that replaced an outdated history of an open run. */
  readonly updated: readonly string[];
  /** Files of open runs that could not be updated, because the server does not list their run ids. */
  readonly outdated: readonly string[];
  /** Matching runs whose saved history was up to date. */
  readonly present: number;
  /** Runs with the same execution path as a saved history. */
  readonly alike: number;
  /** Runs that could not be read or scrubbed. */
  readonly refused: readonly { readonly history: string; readonly reason: string }[];
  readonly problems: readonly Problem[];
}

/** Saves histories from a server. It prints nothing, and rejects only if it can't start or can't write. */
export async function pull(options: PullOptions = {}): Promise<PullReport> {
  const project = await loadProject(options);
  await using input = new ServerInput({ ...options, includePinned: true }, project.cwd);
  await using checker = await openChecker(project, input, options);
  const worker = checker && (await input.getWorkerSettings(checker));
  checker?.assertBuildsUsable();
  const query = await input.open(worker ?? {});

  const { out, scrub = false, keepNumbers } = options;
  let scrubber: HistoryScrubber | undefined;
  const bundled = scrub ? await checker?.getPrimaryBundle() : await checker?.close();
  if (checker && bundled) {
    const { HistoryScrubber } = await import('../scrub/history-scrubber.js');
    scrubber = new HistoryScrubber(checker, bundled, { hasCodecServer: Boolean(await input.remoteCodec), keepNumbers });
  }
  const outputDirectory = out
    ? path.resolve(project.cwd, out)
    : path.join(project.root, scrub ? 'scrubbed-histories' : PULLED_DIRECTORY_NAME);
  const directory = new PullDirectory(outputDirectory, { scrubbed: scrub });
  const saver = new HistorySaver(directory, scrubber?.scrubHistory.bind(scrubber));
  return await saveRuns({ input, query, outputDirectory, directory, saver }, options);
}

/** A build is needed to scrub, and to read the namespace or the task queue from its worker options. */
async function openChecker(project: Project, input: ServerInput, options: PullOptions): Promise<Checker | undefined> {
  const { workerOptions, builds = {} } = project.config;
  const hasWorkerOptions = workerOptions ?? Object.values(builds).some((build) => build.workerOptions);
  const isQueryComplete = options.namespace && (options.query ?? options.workflowId ?? options.taskQueue) !== undefined;
  if (!options.scrub && (!hasWorkerOptions || isQueryComplete)) return undefined;
  const planned = planBuilds(project, options);
  const primary = planned.find(({ role }) => role === 'checked') ?? planned[0];
  const { Checker } = await import('../check/checker.js');
  return Checker.open(project, primary ? [primary] : [], {
    signal: options.signal,
    expected: 1,
    remoteCodec: input.remoteCodec,
  });
}

interface PullContext {
  readonly input: ServerInput;
  readonly query: OpenedQuery;
  readonly outputDirectory: string;
  readonly directory: PullDirectory;
  readonly saver: HistorySaver;
}

async function saveRuns(context: PullContext, options: PullOptions): Promise<PullReport> {
  const { query, directory, saver } = context;
  const { listing, reader } = query;
  const { distinct, refresh, events, allowEmpty } = options;

  // Updates come first, since they change the execution paths that `distinct` counts as saved.
  const { fetchedRunIds, outdated } = await updateOpenRuns(context, options);
  const updated = saver.savedFiles.toSorted();
  if (distinct) await saver.skipDuplicatePaths(context.outputDirectory);

  let [skippedCount, presentCount, doneCount] = [0, 0, 0];
  async function* listMissingRuns(): AsyncGenerator<ListedRun> {
    for await (const run of listing) {
      const hasChanged = fetchedRunIds.get(run.runId);
      if (hasChanged === undefined && (refresh || !directory.findRunFile(run))) yield run;
      else {
        skippedCount++;
        if (!hasChanged) presentCount++;
      }
    }
  }
  if (!reader.problem) {
    await processSources(reader.readSources(listMissingRuns()), options, async (source) => {
      await saver.saveSource(source);
      events?.emit({ type: 'progress', done: ++doneCount, total: listing.total - skippedCount - reader.notFoundCount });
    });
  }

  const problems = reader.problem ? [reader.problem] : [];
  if (listing.isEmpty && !allowEmpty && !reader.problem)
    problems.push({
      code: 'no-histories',
      message: 'No run matches.',
      next: 'If that is expected, pass --allow-empty.',
    });
  return {
    folder: directory.path,
    selection: { ...listing.selection, gone: reader.notFoundCount, ...(reader.timedOut && { limitedBy: 'time' }) },
    saved: saver.savedFiles.sort(),
    updated,
    outdated,
    present: presentCount,
    alike: saver.duplicateCount,
    refused: saver.refusals.sort((a, b) => compareText(a.history, b.history)),
    problems,
  };
}

/**
 * Fetches every run that the directory has as open, whatever the query: a run that has closed since no longer matches
 * the default one. `fetchedRunIds` tells for each whether its history has changed.
 */
async function updateOpenRuns(
  { input, query: { namespace, reader }, directory, saver }: PullContext,
  options: PullOptions,
): Promise<{ fetchedRunIds: Map<string, boolean>; outdated: string[] }> {
  const savedRuns = new Map(directory.listOpenRuns().map((run) => [run.runId, run]));
  const listedRuns = await findRunsById(input.server, namespace, [...savedRuns.keys()]);
  // A file with another name was not written by `pull`, and is never replaced.
  const ownRuns = listedRuns.filter((run) => directory.findRunFile(run) === savedRuns.get(run.runId)?.file);
  const fetchedRunIds = new Map<string, boolean>();
  await processSources(reader.readSources(ownRuns), options, async (source) => {
    const savedEventCount = options.refresh ? undefined : savedRuns.get(source.runId)?.eventCount;
    fetchedRunIds.set(source.runId, await saver.saveSource(source, savedEventCount));
  });
  for (const { runId } of listedRuns) savedRuns.delete(runId);
  return { fetchedRunIds, outdated: [...savedRuns.values()].map(({ file }) => file).sort() };
}

async function processSources(
  sources: AsyncIterable<RunSource>,
  { signal }: PullOptions,
  processSource: (source: RunSource) => Promise<void>,
): Promise<void> {
  const drainSources = async (): Promise<void> => {
    for await (const source of sources) {
      signal?.throwIfAborted();
      await processSource(source);
    }
  };
  await Promise.all(Array.from({ length: MAX_CONCURRENT_SAVES }, drainSources));
}
