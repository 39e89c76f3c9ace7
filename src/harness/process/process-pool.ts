import { ChildProcessCrashedError, type ChildProcessOptions, RpcChildProcess } from './child-process.js';
import type { RpcResult, RpcService } from './protocol.js';

/** A process can be killed from outside, so a job fails only once its crashes reach this score. */
const MAX_CRASH_SCORE = 4;
const MAX_START_ATTEMPTS = 4;
/** Up to this many jobs, another process costs more than it saves, unless jobs wait for `GROW_DELAY_MS`. */
const SINGLE_PROCESS_JOB_COUNT = 24;
const GROW_DELAY_MS = 400;

export interface ProcessPoolOptions<Service extends RpcService> extends ChildProcessOptions {
  /** The module that calls `serveRpc`. */
  readonly entry: URL;
  /** The maximum number of processes. */
  readonly size: number;
  /** If it is small, the pool starts with one process. */
  readonly expectedJobCount?: number | undefined;
  /** Prepares each process, replacements included. `isFirst` is true for the first process only. */
  readonly initialize?: (child: RpcChildProcess<Service>, isFirst: boolean) => Promise<unknown>;
  /** Maps the error of a failed `initialize` to the reason with which the pool closes. */
  readonly mapStartupError?: (error: unknown) => unknown;
}

interface Job {
  readonly id: number;
  readonly method: string;
  readonly args: readonly unknown[];
  readonly result: PromiseWithResolvers<unknown>;
  crashScore: number;
}

interface PoolProcess<Service extends RpcService> {
  readonly child: RpcChildProcess<Service>;
  /** In the order in which the process runs them. */
  readonly jobs: Set<Job>;
  isReady: boolean;
}

/**
 * Runs the methods of a child service as jobs, each on the first idle process. A process that crashes, or whose job
 * throws, is replaced, and only the job that caused it is rejected.
 */
export class ProcessPool<Service extends RpcService> {
  /** Resolves once the first process is initialized, and rejects with `closeReason` if it can't be. */
  readonly started: Promise<void>;
  readonly #options: ProcessPoolOptions<Service>;
  readonly #processes = new Set<PoolProcess<Service>>();
  readonly #queue: Job[] = [];
  #nextJobId = 0;
  #growTimer: NodeJS.Timeout | undefined;
  #closed: { readonly reason: unknown } | undefined;

  constructor(options: ProcessPoolOptions<Service>) {
    this.#options = options;
    this.started = this.#startProcess(true);
    this.started.catch(() => {});
    if ((options.expectedJobCount ?? Infinity) > SINGLE_PROCESS_JOB_COUNT) this.grow();
  }

  /** Why the pool accepts no more jobs: a process failed to initialize, or `close` was called. */
  get closeReason(): unknown {
    return this.#closed?.reason;
  }

  /**
   * Rejects with `ChildProcessCrashedError` if the job crashes its process, with a `ReplayCheckError` if the method
   * throws, and with `closeReason` if the pool closes first.
   */
  run<Method extends keyof Service & string>(
    method: Method,
    ...args: Parameters<Service[Method]>
  ): Promise<RpcResult<Service, Method>> {
    const result = Promise.withResolvers<unknown>();
    this.#queue.push({ id: this.#nextJobId++, method, args, result, crashScore: 0 });
    this.#dispatchJobs();
    return result.promise as Promise<RpcResult<Service, Method>>;
  }

  /** Starts all remaining processes now. */
  grow(): void {
    while (this.#processes.size < this.#options.size && !this.#closed) this.#startProcess(false).catch(() => {});
  }

  async close(reason: unknown = new Error('The process pool was closed.')): Promise<void> {
    this.#closed ??= { reason };
    clearTimeout(this.#growTimer);
    this.#dispatchJobs();
    await Promise.all([...this.#processes].map(({ child }) => child.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #startProcess(isFirst: boolean, attempt = 1): Promise<void> {
    const { entry, initialize, mapStartupError = (error) => error } = this.#options;
    const child = new RpcChildProcess<Service>(entry, this.#options);
    const poolProcess: PoolProcess<Service> = { child, jobs: new Set(), isReady: false };
    this.#processes.add(poolProcess);
    try {
      await initialize?.(child, isFirst);
    } catch (error) {
      const wasKilled =
        error instanceof ChildProcessCrashedError && !error.watchdogReport && error.exitReason.startsWith('signal');
      if (wasKilled && !this.#closed && attempt < MAX_START_ATTEMPTS) {
        this.#processes.delete(poolProcess);
        return this.#startProcess(isFirst, attempt + 1);
      }
      void this.close(mapStartupError(error));
      throw this.closeReason;
    }
    poolProcess.isReady = true;
    this.#dispatchJobs();
  }

  #dispatchJobs(): void {
    if (this.#closed) {
      for (const job of this.#queue.splice(0)) job.result.reject(this.#closed.reason);
      return;
    }
    // A second job hides the round trip to the parent, but near the end of the queue it could leave a process idle.
    for (const depth of [1, 2]) {
      for (const poolProcess of this.#processes) {
        const job = this.#queue[0];
        if (!job || !poolProcess.isReady || poolProcess.jobs.size >= depth) continue;
        const needsIsolation = [job, ...poolProcess.jobs].some(({ crashScore }) => crashScore > 0);
        if (depth === 1 || (!needsIsolation && this.#queue.length >= this.#options.size))
          void this.#runJob(poolProcess, this.#queue.shift() as Job);
      }
    }
    if (this.#queue.length > 0 && this.#processes.values().some(({ isReady }) => isReady))
      this.#growTimer ??= setTimeout(() => this.grow(), GROW_DELAY_MS);
  }

  async #runJob(poolProcess: PoolProcess<Service>, job: Job): Promise<void> {
    const { child, jobs } = poolProcess;
    jobs.add(job);
    try {
      job.result.resolve(await child.sendRequest({ method: job.method, args: job.args, jobId: job.id }));
      jobs.delete(job);
    } catch (error) {
      job.crashScore += scoreCrash(error, job, [...jobs][0] === job);
      if (job.crashScore >= MAX_CRASH_SCORE && !this.#closed) job.result.reject(error);
      else this.#queue.unshift(job);
      if (!this.#closed && this.#processes.delete(poolProcess)) {
        void child.close();
        this.#startProcess(false).catch(() => {});
      }
    }
    this.#dispatchJobs();
  }
}

/** Jobs run in order, so the oldest unanswered job caused a crash, unless the watchdog names another. */
function scoreCrash(error: unknown, job: Job, isOldest: boolean): number {
  if (!(error instanceof ChildProcessCrashedError)) return MAX_CRASH_SCORE;
  if (error.watchdogReport) return error.watchdogReport.jobId === job.id ? MAX_CRASH_SCORE : 0;
  if (!isOldest) return 0;
  return error.exitReason === 'signal SIGKILL' ? 1 : MAX_CRASH_SCORE / 2;
}
