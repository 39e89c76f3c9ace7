import type { Report, Result } from '../check/report.js';
import type { Problem } from '../error.js';
import { compareText } from '../text.js';

const MAX_LISTED_RUN_COUNT = 20;

/** What a ledger or a coverage report was made from. */
export interface HistoryBasis extends Pick<Report, 'selection' | 'shard'> {
  readonly build: string;
  readonly histories: number;
  /** The goldens that were counted beside a server's runs. */
  readonly goldens?: number;
  /** They are only a part of the project's histories, or of the task queue's runs. */
  readonly sample: boolean;
}

export interface RunReference
  extends Pick<Result, 'history' | 'index' | 'workflowId' | 'runId' | 'workflowType' | 'open'> {
  /** A manifest lists its file. */
  readonly golden?: boolean;
  /** Why it did not replay. */
  readonly fault?: string;
}

/** Any number of runs, of which the first few are named: the open ones first, then by name. */
export interface RunSet {
  readonly open: number;
  readonly closed: number;
  readonly goldens: number;
  readonly first: readonly RunReference[];
}

export const EMPTY_RUN_SET: RunSet = { open: 0, closed: 0, goldens: 0, first: [] };

export function countRuns({ open, closed }: Pick<RunSet, 'open' | 'closed'>): number {
  return open + closed;
}

export function mergeRunSets(a: RunSet, b: RunSet): RunSet {
  const first = [...a.first, ...b.first].sort(
    (x, y) => Number(y.open) - Number(x.open) || compareText(x.history, y.history) || (x.index ?? 0) - (y.index ?? 0),
  );
  return {
    open: a.open + b.open,
    closed: a.closed + b.closed,
    goldens: a.goldens + b.goldens,
    first: first.slice(0, MAX_LISTED_RUN_COUNT),
  };
}

export function addRun(runs: RunSet | undefined, run: RunReference): RunSet {
  const singleRun = {
    open: Number(run.open),
    closed: Number(!run.open),
    goldens: Number(run.golden ?? false),
    first: [run],
  };
  return mergeRunSets(runs ?? EMPTY_RUN_SET, singleRun);
}

export function toRunReference({ history, index, workflowId, runId, workflowType, open }: Result): RunReference {
  return { history, ...(index !== undefined && { index }), workflowId, runId, workflowType, open };
}

/** The problems with the histories that cause exit 2. `unchecked` are those with the status `error`. */
export function findHistoryProblems(
  { histories, shard }: HistoryBasis,
  unchecked: RunSet,
  allowEmpty = false,
): Problem[] {
  if (histories === 0 && !shard && !allowEmpty) {
    return [
      {
        code: 'no-histories',
        message: 'No history was found.',
        next: 'If that is expected, pass --allow-empty.',
      },
    ];
  }
  const [first] = unchecked.first;
  if (!first) return [];
  const others = countRuns(unchecked) > 1 ? ` and ${countRuns(unchecked) - 1} more` : '';
  return [
    {
      code: 'histories-unchecked',
      message: `${first.history}${others} could not be checked. ${first.fault}`,
      next: '`replay-check check` says what to do about each.',
    },
  ];
}
