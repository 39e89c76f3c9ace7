// A command and its event use the same names for most options. Both go through these functions, which apply the
// server's defaults and limits, so that a default is not a difference and a removed option is one.

import type { google, temporal } from '@temporalio/proto';
import { toMilliseconds } from '../history/proto-values.js';
import type { StepOptions } from './step.js';

type Duration = google.protobuf.IDuration | null | undefined;
type RetryPolicy = temporal.api.common.v1.IRetryPolicy;
type Nullable<T> = { readonly [K in keyof T]?: T[K] | null };

const DEFAULT_TASK_TIMEOUT_MS = 10_000;
const MAX_TASK_TIMEOUT_MS = 120_000;
/** The server caps every duration of a command at 100 years of 365 days. */
const MAX_DURATION_MS = 100 * 365 * 86_400_000;
const PARENT_CLOSE_POLICIES = ['TERMINATE', 'TERMINATE', 'ABANDON', 'REQUEST_CANCEL'];
const ID_REUSE_POLICIES = [
  'ALLOW_DUPLICATE',
  'ALLOW_DUPLICATE',
  'ALLOW_DUPLICATE_FAILED_ONLY',
  'REJECT_DUPLICATE',
  'TERMINATE_IF_RUNNING',
];

export function normalizeDuration(duration: Duration): number {
  return Math.min(toMilliseconds(duration), MAX_DURATION_MS);
}

/** The smaller of two limits, where 0 is no limit. */
function minLimit(left: number, right: number): number {
  return left && right ? Math.min(left, right) : left || right;
}

function normalizeRetryOptions(policy: RetryPolicy | null | undefined): StepOptions {
  const initial = normalizeDuration(policy?.initialInterval) || 1000;
  return {
    'retry.initialInterval': initial,
    'retry.backoffCoefficient': policy?.backoffCoefficient || 2,
    'retry.maximumInterval': normalizeDuration(policy?.maximumInterval) || 100 * initial,
    'retry.maximumAttempts': policy?.maximumAttempts ?? 0,
    'retry.nonRetryableErrorTypes': policy?.nonRetryableErrorTypes?.length
      ? policy.nonRetryableErrorTypes.toSorted().join(', ')
      : '',
  };
}

/** A server without priority support drops these fields, so an absent value is not compared. */
function normalizePriorityOptions(priority: temporal.api.common.v1.IPriority | null | undefined): StepOptions {
  return {
    'priority.priorityKey': priority?.priorityKey || undefined,
    'priority.fairnessKey': priority?.fairnessKey || undefined,
  };
}

interface ActivityFields {
  scheduleToCloseTimeout: Duration;
  scheduleToStartTimeout: Duration;
  startToCloseTimeout: Duration;
  heartbeatTimeout: Duration;
  retryPolicy: RetryPolicy;
  priority: temporal.api.common.v1.IPriority;
}

export function normalizeActivityOptions(
  fields: Nullable<ActivityFields>,
  taskQueue: string,
  runTimeoutMs: number,
): StepOptions {
  const scheduleToClose = minLimit(normalizeDuration(fields.scheduleToCloseTimeout), runTimeoutMs);
  const startToClose = minLimit(normalizeDuration(fields.startToCloseTimeout), scheduleToClose);
  return {
    taskQueue,
    scheduleToCloseTimeout: scheduleToClose,
    scheduleToStartTimeout: minLimit(normalizeDuration(fields.scheduleToStartTimeout), scheduleToClose),
    startToCloseTimeout: startToClose,
    heartbeatTimeout: Math.min(normalizeDuration(fields.heartbeatTimeout), startToClose),
    ...normalizeRetryOptions(fields.retryPolicy),
    ...(fields.priority && normalizePriorityOptions(fields.priority)),
  };
}

interface ChildFields {
  workflowId: string;
  workflowExecutionTimeout: Duration;
  workflowRunTimeout: Duration;
  workflowTaskTimeout: Duration;
  parentClosePolicy: number;
  workflowIdReusePolicy: number;
  cronSchedule: string;
  retryPolicy: RetryPolicy;
  priority: temporal.api.common.v1.IPriority;
}

export function normalizeChildOptions(fields: Nullable<ChildFields>, taskQueue: string): StepOptions {
  const executionTimeout = normalizeDuration(fields.workflowExecutionTimeout);
  const runTimeout = minLimit(normalizeDuration(fields.workflowRunTimeout), executionTimeout);
  return {
    workflowId: fields.workflowId ?? '',
    taskQueue,
    workflowExecutionTimeout: executionTimeout,
    workflowRunTimeout: runTimeout,
    workflowTaskTimeout: minLimit(
      Math.min(normalizeDuration(fields.workflowTaskTimeout) || DEFAULT_TASK_TIMEOUT_MS, MAX_TASK_TIMEOUT_MS),
      runTimeout,
    ),
    parentClosePolicy: PARENT_CLOSE_POLICIES[fields.parentClosePolicy ?? 0],
    workflowIdReusePolicy: ID_REUSE_POLICIES[fields.workflowIdReusePolicy ?? 0],
    cronSchedule: fields.cronSchedule ?? '',
    retries: Boolean(fields.retryPolicy),
    ...(fields.retryPolicy && normalizeRetryOptions(fields.retryPolicy)),
    ...normalizePriorityOptions(fields.priority),
  };
}

interface NexusFields {
  endpoint: string;
  service: string;
  operation: string;
  scheduleToCloseTimeout: Duration;
  scheduleToStartTimeout: Duration;
  startToCloseTimeout: Duration;
}

/** The server may replace an unset timeout with a configured limit, so an unset timeout is not compared. */
export function normalizeNexusOptions(fields: Nullable<NexusFields>, runTimeoutMs: number): StepOptions {
  const scheduleToClose = minLimit(normalizeDuration(fields.scheduleToCloseTimeout), runTimeoutMs);
  const capTimeout = (timeout: Duration): number | undefined =>
    normalizeDuration(timeout) ? minLimit(normalizeDuration(timeout), scheduleToClose) : undefined;
  return {
    endpoint: fields.endpoint ?? '',
    service: fields.service ?? '',
    operation: fields.operation ?? '',
    scheduleToCloseTimeout: capTimeout(fields.scheduleToCloseTimeout),
    scheduleToStartTimeout: capTimeout(fields.scheduleToStartTimeout),
    startToCloseTimeout: capTimeout(fields.startToCloseTimeout),
  };
}

/** The next run inherits the timeouts that the command does not set, and the inherited run timeout caps its tasks. */
export function normalizeContinueAsNewOptions(
  fields: Nullable<Pick<ChildFields, 'workflowRunTimeout' | 'workflowTaskTimeout'>>,
  taskQueue: string,
  current: { readonly runTimeoutMs: number; readonly executionTimeoutMs: number },
): StepOptions {
  const runTimeout = minLimit(
    normalizeDuration(fields.workflowRunTimeout) || current.runTimeoutMs,
    current.executionTimeoutMs,
  );
  const taskTimeout = Math.min(normalizeDuration(fields.workflowTaskTimeout), MAX_TASK_TIMEOUT_MS);
  return {
    taskQueue,
    workflowRunTimeout: runTimeout,
    workflowTaskTimeout: taskTimeout ? minLimit(taskTimeout, runTimeout) : undefined,
  };
}

export function isDurationOption(name: string): boolean {
  return /(Timeout|Interval|^duration)$/.test(name);
}
