import type { Problem } from '../../core/error.js';
import type { BundlePosition } from '../../core/steps/step.js';

/** The functions that a child process offers to its parent. Arguments and results cross by structured clone. */
export type RpcService = Record<string, (...args: never[]) => unknown>;

export type RpcResult<Service extends RpcService, Method extends keyof Service> = Awaited<ReturnType<Service[Method]>>;

export interface RpcRequest {
  readonly id: number;
  readonly method: string;
  readonly args: readonly unknown[];
  /** Set for a pool job. Jobs run one at a time, in order, under the watchdog. */
  readonly jobId?: number | undefined;
}

export type RpcMessage =
  | { readonly type: 'result'; readonly id: number; readonly value: unknown }
  | { readonly type: 'problem'; readonly id: number; readonly problem: Problem }
  | { readonly type: 'notification'; readonly value: unknown };

/** What the watchdog writes just before it kills its own process. */
export interface WatchdogReport {
  /** `stalled` is a timeout outside workflow code; workflow code causes the other two. */
  readonly cause: 'never-yields' | 'out-of-memory' | 'stalled';
  /** The pool job that was running, or `NO_JOB_ID`. */
  readonly jobId: number;
  /** The limit that was exceeded, in milliseconds or in MiB. */
  readonly limit: number;
  /** Where workflow code was running, innermost first. */
  readonly stack: readonly BundlePosition[];
}

export const NO_JOB_ID = -1;

/** The file descriptor to which the watchdog writes its report. */
export const WATCHDOG_REPORT_FD = 4;

/** Indexes into the memory that a child's main thread shares with its watchdog. */
export const WatchdogSlot = {
  ProgressCount: 0,
  JobId: 1,
  InWorkflow: 2,
  StallTimeoutMs: 3,
  YieldTimeoutMs: 4,
} as const;
