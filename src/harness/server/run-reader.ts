import { type Problem, toProblem } from '../../core/error.js';
import type { RunIdentity } from '../../core/selection/run-selection.js';
import { fetchRun, type RunSource } from './fetch.js';
import type { ServerConnection } from './server-connection.js';

/** Enough to hide the round trip to a distant server. */
const MAX_CONCURRENT_FETCHES = 24;
/** Enough to keep fetching while a build is bundled. */
const MAX_BUFFERED_RUNS = 2000;
const MAX_BUFFERED_BYTES = 32 * 2 ** 20;

/** Fetches runs ahead of their consumer, and counts the outcomes. */
export class RunReader {
  readCount = 0;
  /** Runs that the server no longer has. */
  notFoundCount = 0;
  timedOut = false;
  /** Why reading ended early. The runs read so far are still reported, but the command can't pass. */
  problem: Problem | undefined;
  readonly #server: ServerConnection;
  readonly #namespace: string;
  readonly #deadline: number;

  /** `deadline` is on the clock of `performance.now()`. */
  constructor(server: ServerConnection, namespace: string, deadline = Infinity) {
    this.#server = server;
    this.#namespace = namespace;
    this.#deadline = deadline;
  }

  get isPastDeadline(): boolean {
    return performance.now() > this.#deadline;
  }

  /** In the order of `runs`. A failure of the server ends it, and is kept in `problem`. */
  async *readSources(runs: Iterable<RunIdentity> | AsyncIterable<RunIdentity>): AsyncGenerator<RunSource> {
    try {
      for await (const source of this.#prefetchRuns(runs)) {
        if (source) {
          this.readCount++;
          yield source;
        } else this.notFoundCount++;
      }
    } catch (error) {
      if (this.#server.closed) throw error;
      const { message, ...rest } = toProblem(error);
      this.problem = { ...rest, message: `Not every run could be read. ${message}` };
    }
  }

  async *#prefetchRuns(
    runs: Iterable<RunIdentity> | AsyncIterable<RunIdentity>,
  ): AsyncGenerator<RunSource | undefined> {
    const buffer: Promise<RunSource | undefined>[] = [];
    let [activeCount, bufferedBytes, isListed, isClosed] = [0, 0, false, false];
    let stateChange = Promise.withResolvers<void>();
    const notifyChange = (): void => {
      stateChange.resolve();
      stateChange = Promise.withResolvers();
    };
    const isFull = (): boolean =>
      activeCount >= MAX_CONCURRENT_FETCHES ||
      buffer.length >= MAX_BUFFERED_RUNS ||
      bufferedBytes >= MAX_BUFFERED_BYTES;

    const fillBuffer = async (): Promise<void> => {
      let startedCount = 0;
      for await (const run of runs) {
        while (isFull() && !isClosed) await stateChange.promise;
        // One run is fetched even if the builds used up the time budget, so that the query does not look empty.
        this.timedOut ||= startedCount++ > 0 && this.isPastDeadline;
        if (isClosed || this.timedOut) return;
        const pendingFetch = fetchRun(this.#server, this.#namespace, run);
        buffer.push(pendingFetch);
        activeCount++;
        pendingFetch.then(
          (source) => {
            activeCount--;
            bufferedBytes += source?.bytes.length ?? 0;
            notifyChange();
          },
          // The consumer gets the rejection in order. Its slot stays taken, so a failing server gets no further requests.
          notifyChange,
        );
      }
    };
    const filling = fillBuffer().finally(() => {
      isListed = true;
      notifyChange();
    });
    filling.catch(() => {});

    try {
      for (let yieldedCount = 0; ; yieldedCount++) {
        while (buffer.length === 0 && !isListed) await stateChange.promise;
        if (buffer.length === 0) return await filling;
        // Replaying a full buffer could overrun the time budget by far.
        if (yieldedCount > 0 && this.isPastDeadline) {
          this.timedOut = true;
          return;
        }
        const source = await buffer.shift();
        bufferedBytes -= source?.bytes.length ?? 0;
        notifyChange();
        yield source;
      }
    } finally {
      isClosed = true;
      notifyChange();
    }
  }
}
