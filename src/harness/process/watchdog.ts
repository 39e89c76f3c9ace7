import { Worker } from 'node:worker_threads';
import { NO_JOB_ID, WatchdogSlot } from './protocol.js';

/** How long a build's worker options may take to load, and its workflows to bundle. */
export const LOAD_TIMEOUT_MS = 120_000;
export const BUNDLE_TIMEOUT_MS = 600_000;

const slots = new Int32Array(new SharedArrayBuffer(Object.keys(WatchdogSlot).length * Int32Array.BYTES_PER_ELEMENT));
slots[WatchdogSlot.JobId] = NO_JOB_ID;

/**
 * Starts the thread that kills this process when workflow code loops or exhausts memory, when a call stalls, or when
 * the parent exits. It replaces the SDK's `timeout` on each VM call, for which Node starts a thread every time.
 */
export function startWatchdog(): void {
  const isDebugged = process.execArgv.some((flag) => flag.startsWith('--inspect'));
  new Worker(new URL('./watchdog-thread.js', import.meta.url), {
    workerData: { slots, parentPid: process.ppid, isDebugged },
    execArgv: [],
    env: {},
  }).unref();
}

/** Names the pool job that the watchdog blames from now on, and resets its memory baseline. */
export function setCurrentJob(jobId: number): void {
  slots[WatchdogSlot.JobId] = jobId;
}

/** Kills this process if `timeoutMs` passes during `work` with no call to `reportProgress`. Calls can nest. */
export async function runWithStallTimeout<T>(timeoutMs: number, work: () => T | Promise<T>): Promise<T> {
  const outerTimeoutMs = slots[WatchdogSlot.StallTimeoutMs] ?? 0;
  slots[WatchdogSlot.StallTimeoutMs] = timeoutMs;
  reportProgress();
  try {
    return await work();
  } finally {
    reportProgress();
    slots[WatchdogSlot.StallTimeoutMs] = outerTimeoutMs;
  }
}

export function reportProgress(): void {
  Atomics.add(slots, WatchdogSlot.ProgressCount, 1);
}

/** Runs a synchronous call into workflow code, which must return within `yieldTimeoutMs` of CPU time. */
export function runWorkflowCode<T>(yieldTimeoutMs: number, call: () => T): T {
  slots[WatchdogSlot.YieldTimeoutMs] = Math.min(yieldTimeoutMs, 2 ** 31 - 1);
  reportProgress();
  slots[WatchdogSlot.InWorkflow] = 1;
  try {
    return call();
  } finally {
    slots[WatchdogSlot.InWorkflow] = 0;
  }
}
