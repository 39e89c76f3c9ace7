import type { HistorySource } from '../../core/history/history.js';
import type { Shard } from '../../core/shard.js';
import type { OperationOptions } from '../events.js';
import type { Replayer } from '../replay/replayer.js';
import type { ExplorableBuild } from './explorable-build.js';

export interface ExplorerOptions extends OperationOptions {
  /** The same seed and code give the same report. By default, 1. */
  readonly seed?: number | undefined;
  /** The most runs to generate on the baseline for one workflow type. */
  readonly runs?: number | undefined;
  /** Ends the search after this time, so that the report may not repeat. */
  readonly timeBudgetMs?: number | undefined;
  /** The workflow types to explore. By default, all that the config does not exclude. */
  readonly workflowTypes?: readonly string[] | undefined;
  /** The directory in which to save counterexamples, relative to the working directory. */
  readonly outputDirectory?: string | undefined;
  readonly shard?: Shard | undefined;
  readonly strict?: boolean | undefined;
  readonly concurrency?: number | undefined;
  /** `false` continues neither histories nor generated runs. */
  readonly continuation?: boolean | undefined;
  /** `false` leaves out the rollback direction. */
  readonly rollback?: boolean | undefined;
  /** The `fix` command line that findings advise. */
  readonly fixCommand?: string | undefined;
  /** @internal Receives the history of each break that no expectation accepts. */
  readonly onCounterexample?: ((workflowType: string, source: HistorySource) => void) | undefined;
  /** @internal Builds that stay open between explorations. The caller closes them. */
  readonly explorableBuilds?: Map<Replayer, ExplorableBuild> | undefined;
  /** The number of history files, if it is known. */
  readonly expected?: number | undefined;
}
