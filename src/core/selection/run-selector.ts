import { isInShard, type Shard } from '../shard.js';
import {
  computeSampleHash,
  type DeploymentVersion,
  formatRunName,
  isPinnedToOtherVersion,
  type ListedRun,
  type RunIdentity,
  type RunSelectionOptions,
} from './run-selection.js';

export interface RunSelectorOptions extends RunSelectionOptions {
  readonly namespace: string;
  /** The build's version under Worker Versioning. */
  readonly version: DeploymentVersion | undefined;
}

/**
 * Applies the shard, the sample and the limit to the runs of a listing. Shards list at different times, so each takes a
 * fixed quota of a limit or a sample size from its own runs: its selection does not depend on other shards' runs.
 */
export class RunSelector {
  readonly selectedRuns: ListedRun[] = [];
  /** The runs of all shards that are neither skipped as pinned nor outside a percentage sample. */
  eligibleCount = 0;
  /** The runs of this shard that are pinned to another version. */
  pinnedCount = 0;
  limitedBy: 'limit' | 'sample' | undefined;
  readonly #options: RunSelectorOptions;
  /** The smaller of the limit and the sample size, for all shards together. */
  readonly #maxCount: number;
  readonly #quota: number;
  /** A run that closes moves to a later page, and is listed again. */
  readonly #listedRunIds = new Set<string>();
  readonly #selectedRunIds = new Set<string>();
  /** Runs whose selection depends on later pages: those beyond the quota, or all for a sample of a fixed size. */
  #candidates: { readonly run: ListedRun; readonly sampleHash: number }[] = [];

  constructor(options: RunSelectorOptions) {
    const { limit = Infinity, sample, shard } = options;
    this.#options = options;
    this.#maxCount = Math.min(limit, sample && 'count' in sample ? sample.count : Infinity);
    this.#quota = computeShardQuota(this.#maxCount, shard);
  }

  get listedCount(): number {
    return this.#listedRunIds.size;
  }

  /** Further runs can't change the selection. */
  get isFull(): boolean {
    return this.eligibleCount > this.#maxCount && this.selectedRuns.length >= this.#quota;
  }

  isSelected({ runId }: RunIdentity): boolean {
    return this.#selectedRunIds.has(runId);
  }

  addRun(run: ListedRun): void {
    const { namespace, shard, includePinned, version, sample, seed, limit } = this.#options;
    if (this.#listedRunIds.has(run.runId)) return;
    this.#listedRunIds.add(run.runId);
    const isOwnRun = !shard || isInShard(formatRunName(namespace, run), shard);
    if (!includePinned && isPinnedToOtherVersion(run, version)) {
      if (isOwnRun) this.pinnedCount++;
      return;
    }
    const sampleHash = sample ? computeSampleHash(run, seed) : 0;
    if (sample && 'share' in sample && sampleHash >= sample.share) {
      this.limitedBy ??= 'sample';
      return;
    }
    if (++this.eligibleCount > this.#maxCount) this.limitedBy = limit === this.#maxCount ? 'limit' : 'sample';
    if (!isOwnRun) return;
    if (!(sample && 'count' in sample) && this.selectedRuns.length < this.#quota) this.#selectRun(run);
    else if (this.#candidates.push({ run, sampleHash }) > 2 * this.#maxCount) this.#trimCandidates();
  }

  /** Call it after the last page. */
  finishListing(): void {
    // If the limit exceeds the number of runs, every run is selected, however unevenly the shards divide them.
    if (this.eligibleCount > this.#maxCount) this.#trimCandidates();
    for (const { run } of this.#candidates.splice(0)) this.#selectRun(run);
  }

  #trimCandidates(): void {
    this.#candidates = this.#candidates
      .sort((a, b) => a.sampleHash - b.sampleHash)
      .slice(0, this.#quota - this.selectedRuns.length);
  }

  #selectRun(run: ListedRun): void {
    this.selectedRuns.push(run);
    this.#selectedRunIds.add(run.runId);
  }
}

/** The quotas of all shards add up to `total`. */
function computeShardQuota(total: number, shard: Shard | undefined): number {
  return shard ? Math.ceil((total - shard.index + 1) / shard.count) : total;
}
