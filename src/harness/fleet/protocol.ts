// The messages between the coordinator workflow, the check that started it and the workers. All of them are stored in
// the fleet's namespace, so they hold only ids and findings. The workflow imports this file: keep it free of Node.
import type { HistoryAnalysis } from '../../core/check/history-analysis.js';
import type { RunIdentity } from '../../core/selection/run-selection.js';

export const COORDINATOR_WORKFLOW_TYPE = 'replayCheck';
/** Every worker polls this queue, which never has a task, so that a check can list its pollers. */
export const DISCOVERY_TASK_QUEUE = 'replay-check-workers';

export interface CoordinatorInput {
  /** Only workers with the check's fingerprint poll it. */
  readonly batchQueue: string;
  /** The number of the next page. */
  readonly page: number;
}

export interface RunPage {
  readonly number: number;
  readonly batches: readonly (readonly RunIdentity[])[];
  readonly last: boolean;
}

export interface RunAnalyses {
  readonly run: RunIdentity;
  /** One for each build, in the check's order. */
  readonly analyses: readonly HistoryAnalysis[];
}

/** The checking process replays each run of the batch that is missing here. */
export interface BatchResult {
  readonly runs: readonly RunAnalyses[];
  /** For each build. */
  readonly workflowTypes: readonly (readonly string[])[];
}

export interface CheckActivities {
  nextPage(number: number): Promise<RunPage>;
}

export interface WorkerActivities {
  /** Resolves to `BatchResult` as gzipped JSON: the findings of one change repeat from run to run. */
  checkBatch(runs: readonly RunIdentity[]): Promise<Uint8Array>;
}
