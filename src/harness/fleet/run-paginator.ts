import { setTimeout as sleep } from 'node:timers/promises';
import type { RunIdentity } from '../../core/selection/run-selection.js';
import type { RunPage } from './protocol.js';

const BATCHES_PER_PAGE = 20;
/** Ids may have 1,000 bytes each, and a payload should stay well under 2 MiB. */
const MAX_PAGE_CHARACTERS = 100_000;
/** Less than the activity's start-to-close timeout. */
const PAGE_TIMEOUT_MS = 4000;

/** Splits a listing into the coordinator's pages, omitting the runs that its history has already scheduled. */
export class RunPaginator {
  readonly #runs: AsyncIterator<RunIdentity>;
  readonly #batchSize: number;
  readonly #scheduledRunIds = new Set<string>();
  #recordedPageCount = 0;
  #latest: { readonly number: number; readonly getPage: Promise<RunPage> } | undefined;

  constructor(runs: AsyncIterable<RunIdentity>, batchSize: number) {
    this.#runs = runs[Symbol.asyncIterator]();
    this.#batchSize = batchSize;
  }

  /** Call it for each page in the coordinator's history, in order. */
  markPageRecorded({ number, batches }: RunPage): void {
    for (const { runId } of batches.flat()) this.#scheduledRunIds.add(runId);
    this.#recordedPageCount = number + 1;
  }

  /** The `nextPage` activity. A retry returns the same page. It rejects while the page is not yet listed. */
  async getPage(number: number, signal: AbortSignal): Promise<RunPage> {
    const timeoutSignal = AbortSignal.any([signal, AbortSignal.timeout(PAGE_TIMEOUT_MS)]);
    while (this.#recordedPageCount < number) await sleep(10, undefined, { signal: timeoutSignal });
    if (this.#latest?.number !== number) this.#latest = { number, getPage: this.#buildPage(number) };
    const page = await Promise.race([
      this.#latest.getPage,
      sleep(PAGE_TIMEOUT_MS, undefined, { signal: timeoutSignal, ref: false }),
    ]);
    if (!page) throw new Error('The page is not listed yet.');
    return page;
  }

  async #buildPage(number: number): Promise<RunPage> {
    const runs: RunIdentity[] = [];
    let [characters, last] = [0, false];
    while (!last && runs.length < BATCHES_PER_PAGE * this.#batchSize && characters < MAX_PAGE_CHARACTERS) {
      // The check reports a listing failure later, when it lists the runs that have no result.
      const next = await this.#runs.next().catch(() => undefined);
      if (!next || next.done) last = true;
      else if (!this.#scheduledRunIds.has(next.value.runId)) {
        const { workflowId, runId } = next.value;
        runs.push({ workflowId, runId });
        characters += workflowId.length + runId.length;
      }
    }
    const size = this.#batchSize;
    const batches = Array.from({ length: Math.ceil(runs.length / size) }, (_, index) =>
      runs.slice(index * size, (index + 1) * size),
    );
    return { number, batches, last };
  }
}
