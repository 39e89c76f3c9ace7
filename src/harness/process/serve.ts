import { toProblem } from '../../core/error.js';
import { killOwnProcessGroup } from './process-group.js';
import type { RpcMessage, RpcRequest, RpcService } from './protocol.js';
import { runWithStallTimeout, setCurrentJob, startWatchdog } from './watchdog.js';

/** The longest wait inside a pool job for core, a codec or a file. `runWithStallTimeout` overrides it. */
const JOB_STALL_TIMEOUT_MS = 60_000;

export interface ServeOptions {
  /** Finish the calls in progress after the parent exits. Such a process has no watchdog. */
  readonly outliveParent?: boolean;
}

function sendMessage(message: RpcMessage): void {
  process.send?.(message, undefined, undefined, () => {});
}

/** Makes this process the other end of an `RpcChildProcess`. Calls run concurrently; pool jobs run one at a time. */
export function serveRpc(service: RpcService, { outliveParent = false }: ServeOptions = {}): void {
  if (!outliveParent) {
    startWatchdog();
    process.on('disconnect', killOwnProcessGroup);
  }
  let previousJob: Promise<unknown> = Promise.resolve();

  function handleRequest({ method, args, jobId }: RpcRequest): unknown {
    const invokeMethod = (): unknown => service[method]?.(...(args as never[]));
    if (jobId === undefined) return invokeMethod();
    const job = previousJob.then(() => {
      setCurrentJob(jobId);
      return runWithStallTimeout(JOB_STALL_TIMEOUT_MS, invokeMethod);
    });
    // A job that throws leaves core in an unknown state, so no later job starts. The pool replaces the process.
    previousJob = job.catch(() => new Promise(() => {}));
    return job;
  }

  process.on('message', async (request: RpcRequest) => {
    try {
      sendMessage({ type: 'result', id: request.id, value: await handleRequest(request) });
    } catch (error) {
      sendMessage({ type: 'problem', id: request.id, problem: toProblem(error) });
    }
  });
}

/** Sends `value` to the parent's `onNotification`. */
export function sendNotification(value: unknown): void {
  sendMessage({ type: 'notification', value });
}
