import { type ChildProcess, fork } from 'node:child_process';
import { ReplayCheckError } from '../../core/error.js';
import { killProcessGroup, killProcessTree } from './process-group.js';
import {
  type RpcMessage,
  type RpcRequest,
  type RpcResult,
  type RpcService,
  WATCHDOG_REPORT_FD,
  type WatchdogReport,
} from './protocol.js';

const MAX_OUTPUT_LENGTH = 8192;
/** The SDK runs workflows in a worker thread with a 4 MB stack. V8 uses only 1 MB of the main thread's 8 by default. */
const V8_FLAGS = ['--max-semi-space-size=64', '--max-old-space-size=4096', '--stack-size=3800'];

export interface ChildProcessOptions {
  readonly cwd: string;
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** Waits for a debugger, shows the child's output on stderr, and disables the watchdog's limits. */
  readonly inspect?: boolean | undefined;
  /** Receives each chunk of the child's stdout and stderr. */
  readonly onOutput?: ((text: string) => void) | undefined;
  /** Receives what the child passes to `sendNotification`. */
  readonly onNotification?: ((value: never) => void) | undefined;
}

/** The rejection of every call that a child left unanswered. */
export class ChildProcessCrashedError extends Error {
  /** "signal SIGKILL", "exit code 1". */
  readonly exitReason: string;
  readonly watchdogReport: WatchdogReport | undefined;
  /** The tail of stdout and stderr. User code writes to both, so it may contain payloads. */
  readonly output: string;

  constructor(exitReason: string, watchdogReport: WatchdogReport | undefined, output: string) {
    super(`The build's process ended with ${exitReason}.`);
    this.exitReason = exitReason;
    this.watchdogReport = watchdogReport;
    this.output = output;
  }
}

/** A child process whose entry module calls `serveRpc`. It exits with its parent, even from an infinite loop. */
export class RpcChildProcess<Service extends RpcService> {
  readonly #process: ChildProcess;
  readonly #calls = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  readonly #closed: Promise<void>;
  #crashError: ChildProcessCrashedError | undefined;
  #nextId = 0;

  constructor(entry: URL, { cwd, env, inspect, onOutput, onNotification }: ChildProcessOptions) {
    const outputMode = inspect ? 2 : 'pipe';
    this.#process = fork(entry, {
      cwd,
      // One history is replayed at a time, so more Tokio threads would only wake each other.
      env: { TOKIO_WORKER_THREADS: '1', ...process.env, ...env },
      execArgv: [...V8_FLAGS, ...(inspect ? ['--inspect-wait'] : [])],
      serialization: 'advanced',
      detached: process.platform !== 'win32',
      stdio: ['ignore', outputMode, outputMode, 'ipc', 'pipe'],
    });

    let output = '';
    let watchdogReport = '';
    const appendOutput = (text: string): void => {
      output = (output + text).slice(-MAX_OUTPUT_LENGTH);
      onOutput?.(text);
    };
    for (const stream of [this.#process.stdout, this.#process.stderr])
      stream?.setEncoding('utf8').on('data', appendOutput);
    this.#process.stdio[WATCHDOG_REPORT_FD]?.on('data', (chunk) => {
      watchdogReport += chunk;
    });
    this.#process.on('message', (reply: RpcMessage) => {
      if (reply?.type === 'notification') onNotification?.(reply.value as never);
      else this.#settle(reply);
    });
    this.#process.on('error', (error) => appendOutput(error.message));
    // A process that user code started may keep the pipes open, and with them the `close` event.
    this.#process.on('exit', () => {
      killProcessGroup(this.#process.pid);
      setTimeout(() => {
        for (const stream of this.#process.stdio) stream?.destroy();
      }, 200).unref();
    });
    this.#closed = new Promise((resolve) => {
      this.#process.on('close', (code, signal) => {
        const exitReason = signal ? `signal ${signal}` : `exit code ${code}`;
        this.#crashError = new ChildProcessCrashedError(
          exitReason,
          watchdogReport ? JSON.parse(watchdogReport) : undefined,
          output,
        );
        for (const { reject } of this.#calls.values()) reject(this.#crashError);
        this.#calls.clear();
        resolve();
      });
    });
  }

  /** Rejects with a `ReplayCheckError` if the method throws, and with `ChildProcessCrashedError` if the process exits first. */
  call<Method extends keyof Service & string>(
    method: Method,
    ...args: Parameters<Service[Method]>
  ): Promise<RpcResult<Service, Method>> {
    return this.sendRequest({ method, args }) as Promise<RpcResult<Service, Method>>;
  }

  /** The untyped form of `call`, which `ProcessPool` uses to send jobs. */
  sendRequest(content: Omit<RpcRequest, 'id'>): Promise<unknown> {
    if (this.#crashError) return Promise.reject(this.#crashError);
    const request: RpcRequest = { id: this.#nextId++, ...content };
    return new Promise((resolve, reject) => {
      this.#calls.set(request.id, { resolve, reject });
      // A failed send means that the process is gone, which `close` reports.
      this.#process.send(request, () => {});
    });
  }

  /** Sends SIGKILL: a child has no state to save, and one in a loop ignores every other signal. */
  close(): Promise<void> {
    if (this.#process.exitCode === null && this.#process.signalCode === null) killProcessTree(this.#process.pid);
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #settle(reply: Exclude<RpcMessage, { type: 'notification' }>): void {
    // User code may send messages of its own, such as a process manager's "ready".
    const call = this.#calls.get(reply?.id);
    if (!call) return;
    this.#calls.delete(reply.id);
    if (reply.type === 'result') call.resolve(reply.value as never);
    else call.reject(new ReplayCheckError(reply.problem.code, reply.problem.message, { next: reply.problem.next }));
  }
}
