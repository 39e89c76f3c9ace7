import type { Result } from '../../core/check/report.js';
import type { EventStream } from '../events.js';

export interface CollectorOptions {
  /** Stop after this many results that fail the check. */
  readonly bail?: number | undefined;
  readonly events?: EventStream | undefined;
}

/** Collects the results of a check, emits its progress, and applies `bail`. */
export class ResultCollector {
  readonly results: Result[] = [];
  sourceCount = 0;
  #failureCount = 0;
  readonly #options: CollectorOptions;
  readonly #getTotalCount: () => number | undefined;

  constructor(options: CollectorOptions, getTotalCount: () => number | undefined) {
    this.#options = options;
    this.#getTotalCount = getTotalCount;
  }

  get hasBailed(): boolean {
    return this.#failureCount >= (this.#options.bail ?? Infinity);
  }

  /** Adds the results of one source. Returns whether the check should continue. */
  addSource(checkedHistories: readonly { readonly result: Result }[]): boolean {
    for (const { result } of checkedHistories) {
      this.results.push(result);
      if (result.exit > 0) this.#failureCount++;
    }
    this.sourceCount++;
    this.#options.events?.emit({ type: 'progress', done: this.sourceCount, total: this.#getTotalCount() });
    return !this.hasBailed;
  }
}
