import type { temporal } from '@temporalio/proto';
import type { RunSelectionSummary } from '../../core/check/report.js';
import { decodePayloadValue } from '../../core/history/payload.js';
import type { RunQuery } from '../../core/selection/query.js';
import type { ListedRun, RunIdentity } from '../../core/selection/run-selection.js';
import { RunSelector, type RunSelectorOptions } from '../../core/selection/run-selector.js';
import type { ServerConnection } from './server-connection.js';

const PAGE_SIZE = 1000;
const MAX_IDS_PER_QUERY = 200;

export interface RunListingOptions extends RunSelectorOptions, RunQuery {
  /** Resolves to false for a run of another worker, which is then not counted as matching. */
  readonly acceptRun?: ((run: ListedRun) => Promise<boolean>) | undefined;
}

/**
 * The selected runs of a query. It lists ahead of its reader, as fast as the server allows: a run that continues as new
 * before its page is listed no longer matches a query for open runs, and its successor sorts into an earlier page.
 */
export class RunListing {
  readonly #server: ServerConnection;
  readonly #options: RunListingOptions;
  readonly #selector: RunSelector;
  /** Undefined after the last page. It rejects if the listing fails. */
  #pendingPage: Promise<void> | undefined;
  #estimatedCount = 0;
  #isComplete = false;

  /** Rejects if the server rejects the query. */
  static async open(server: ServerConnection, options: RunListingOptions): Promise<RunListing> {
    const listing = new RunListing(server, options);
    await listing.#fetchPage();
    return listing;
  }

  private constructor(server: ServerConnection, options: RunListingOptions) {
    this.#server = server;
    this.#options = options;
    this.#selector = new RunSelector(options);
  }

  /** The runs that have been selected so far. */
  get runs(): readonly ListedRun[] {
    return this.#selector.selectedRuns;
  }

  /** No run matches in any shard, or all that match are skipped. */
  get isEmpty(): boolean {
    return this.#selector.eligibleCount === 0;
  }

  /** How many runs will be selected; an estimate until the last page. */
  get total(): number {
    if (!this.#pendingPage) return this.runs.length;
    const { limit = Infinity, sample = { share: 1 }, shard } = this.#options;
    const sampledCount =
      'count' in sample ? Math.min(sample.count, this.#estimatedCount) : this.#estimatedCount * sample.share;
    return Math.max(this.runs.length, Math.round(Math.min(limit, sampledCount) / (shard?.count ?? 1)));
  }

  get selection(): Omit<RunSelectionSummary, 'checked' | 'gone'> {
    const { listedCount, pinnedCount, limitedBy } = this.#selector;
    return {
      query: this.#options.query,
      matching: this.#isComplete ? listedCount : Math.max(this.#estimatedCount, listedCount),
      pinned: pinnedCount,
      ...(limitedBy && { limitedBy }),
    };
  }

  /** Whether the run is selected. Waits for further pages until that is known. */
  async includes(run: RunIdentity): Promise<boolean> {
    while (!this.#selector.isSelected(run) && this.#pendingPage) await this.#pendingPage;
    return this.#selector.isSelected(run);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ListedRun> {
    for (let index = 0; ; index++) {
      while (index >= this.runs.length && this.#pendingPage) await this.#pendingPage;
      const run = this.runs[index];
      if (!run) return;
      yield run;
    }
  }

  async #fetchPage(token?: Uint8Array): Promise<void> {
    const { namespace, query, exactMatches, acceptRun } = this.#options;
    const { executions, nextPageToken } = await this.#server.call(namespace, 'listing', (service) =>
      service.listWorkflowExecutions({ namespace, query, pageSize: PAGE_SIZE, nextPageToken: token }),
    );
    for (const execution of executions) {
      const run = toListedRun(execution);
      const isMatch = Object.entries(exactMatches).every(([field, values]) =>
        values.includes(run[field as keyof typeof exactMatches]),
      );
      if (isMatch && (!acceptRun || (await acceptRun(run)))) this.#selector.addRun(run);
    }
    this.#isComplete = !nextPageToken?.length;
    if (this.#isComplete) this.#selector.finishListing();
    else if (!token) {
      const { count } = await this.#server.call(namespace, 'listing', (service) =>
        service.countWorkflowExecutions({ namespace, query: query.replace(/\border\s+by\s[\w\s,`]+$/i, '') }),
      );
      this.#estimatedCount = Number(count);
    }
    this.#pendingPage = this.#isComplete || this.#selector.isFull ? undefined : this.#fetchPage(nextPageToken);
    // The reader gets the rejection when it reaches that page.
    this.#pendingPage?.catch(() => {});
  }
}

function toListedRun({
  execution,
  type,
  taskQueue,
  searchAttributes,
}: temporal.api.workflow.v1.IWorkflowExecutionInfo): ListedRun {
  const getAttribute = (name: string): unknown =>
    [decodePayloadValue(searchAttributes?.indexedFields?.[name])].flat()[0];
  const isPinned = getAttribute('TemporalWorkflowVersioningBehavior') === 'Pinned';
  return {
    workflowId: execution?.workflowId ?? '',
    runId: execution?.runId ?? '',
    workflowType: type?.name ?? '',
    taskQueue: taskQueue ?? '',
    pinnedTo: isPinned ? (getAttribute('TemporalWorkerDeploymentVersion') as string | undefined) : undefined,
  };
}

/** The runs with these ids that the server lists, open or closed. `runIds` must be UUIDs. */
export async function findRunsById(
  server: ServerConnection,
  namespace: string,
  runIds: readonly string[],
): Promise<ListedRun[]> {
  const runs: ListedRun[] = [];
  for (let start = 0; start < runIds.length; start += MAX_IDS_PER_QUERY) {
    const quotedIds = runIds.slice(start, start + MAX_IDS_PER_QUERY).map((runId) => `'${runId}'`);
    const options = {
      namespace,
      query: `RunId IN (${quotedIds})`,
      exactMatches: {},
      includePinned: true,
      version: undefined,
    };
    runs.push(...(await Array.fromAsync(await RunListing.open(server, options))));
  }
  return runs;
}
