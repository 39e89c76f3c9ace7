import { ReplayCheckError } from '../error.js';

/** Selects runs of a namespace. A run must match every field that is set. */
export interface RunFilter {
  /** A visibility query. The empty one matches every run. */
  readonly query?: string | undefined;
  readonly workflowId?: string | undefined;
  readonly workflowType?: string | undefined;
  readonly taskQueue?: string | undefined;
  /** Started at or after this time, or at most this many milliseconds ago. */
  readonly since?: Date | number | undefined;
  /** Started before this time, or more than this many milliseconds ago. */
  readonly until?: Date | number | undefined;
  /** Closed runs too. A query, a workflow id and `since` include them anyway. */
  readonly includeClosed?: boolean | undefined;
}

type TextField = 'workflowId' | 'workflowType' | 'taskQueue';

export interface RunQuery {
  readonly query: string;
  /** Values that the query only narrows down. A listed run must have one of them exactly. */
  readonly exactMatches: Readonly<Partial<Record<TextField, readonly string[]>>>;
}

const ATTRIBUTES = { workflowId: 'WorkflowId', workflowType: 'WorkflowType', taskQueue: 'TaskQueue' } as const;
/** Paused runs are open too, but older servers reject that status, and find nothing for `CloseTime IS NULL`. */
const OPEN_RUNS_CONDITION =
  "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')";
/** However these are escaped, a server with SQL visibility may not find a value that has one (1.31 on SQLite). */
const UNQUERYABLE_CHARACTER = /['"\\\p{Cc}]/u;

/** The visibility query. Unless `filter` has a query or a workflow id, it narrows the open runs of `workerQueues`. */
export function buildRunQuery(filter: RunFilter, workerQueues: readonly string[], now: number): RunQuery {
  const { workflowId, workflowType, taskQueue, since, until, includeClosed } = filter;
  const userQuery = filter.query?.trim();
  const narrowsDefault = userQuery === undefined && workflowId === undefined;
  const allowedValues = Object.entries({
    workflowId: [workflowId ?? []].flat(),
    workflowType: [workflowType ?? []].flat(),
    taskQueue: [taskQueue ?? (narrowsDefault ? workerQueues : [])].flat(),
  }).filter(([, values]) => values.length > 0) as [TextField, string[]][];
  if (narrowsDefault && allowedValues.length === 0 && since === undefined && until === undefined) {
    throw new ReplayCheckError('no-query', 'No query is given, and no worker options name a task queue.', {
      next: 'Pass --task-queue NAME for its open runs, or --query.',
    });
  }

  const conditions: string[] = [];
  const exactMatches: Partial<Record<TextField, readonly string[]>> = {};
  for (const [field, values] of allowedValues) {
    if (values.some((value) => UNQUERYABLE_CHARACTER.test(value))) exactMatches[field] = values;
    const alternatives = values.map((value) => createCondition(ATTRIBUTES[field], value));
    if (alternatives.includes(undefined)) continue;
    conditions.push(alternatives.length > 1 ? `(${alternatives.join(' OR ')})` : alternatives.join());
  }
  const formatTime = (at: Date | number): string => new Date(typeof at === 'number' ? now - at : at).toISOString();
  if (since !== undefined) conditions.push(`StartTime >= '${formatTime(since)}'`);
  if (until !== undefined) conditions.push(`StartTime < '${formatTime(until)}'`);
  if (narrowsDefault && !includeClosed && since === undefined) conditions.push(OPEN_RUNS_CONDITION);
  if (userQuery) conditions.unshift(conditions.length > 0 ? `(${userQuery})` : userQuery);
  return { query: conditions.join(' AND '), exactMatches };
}

/** Undefined if no prefix of `value` can be queried. */
function createCondition(attribute: string, value: string): string | undefined {
  const [prefix] = value.split(UNQUERYABLE_CHARACTER);
  if (prefix === value) return `${attribute} = '${value}'`;
  return prefix ? `${attribute} STARTS_WITH '${prefix}'` : undefined;
}
