import { ReplayCheckError } from '../../core/error.js';
import { WORKER_IDENTITY } from '../../core/golden/machine-details.js';
import {
  type GrpcCall,
  type GrpcReply,
  type GrpcServer,
  GrpcStatus,
  getReplyMessage,
  startGrpcServer,
} from './grpc.js';
import { WORKER_HOST_HEADER } from './headers.js';
import type { ServerApi } from './server-api.js';
import { TaskPollQueue } from './task-poll-queue.js';

export type TaskKind = 'Workflow' | 'Activity' | 'Nexus';

/** A poll response of the server, still encoded. */
export interface PolledTask {
  readonly kind: TaskKind;
  readonly queue: string;
  readonly bytes: Uint8Array;
}

/** Starts workers that poll a proxy with `id` in `WORKER_HOST_HEADER`. */
export interface WorkerHost {
  readonly id: string;
  startWorker(namespace: string, taskQueue: string): Promise<void>;
}

/** Receives the tasks and calls of the scenario that is running in a namespace. */
export interface ProxyHandler {
  onTask(task: PolledTask): void;
  /** Every call of a worker or a client except polls. */
  onCall(call: GrpcCall): Promise<GrpcReply>;
}

/**
 * The gRPC proxy through which all builds reach one namespace, in which scenarios run one at a time. It polls the
 * server itself, and delivers each task to the worker that the handler selects. So workers can be switched between
 * any two tasks without a shutdown, and no task is lost in a cancelled poll.
 */
export class NamespaceProxy {
  readonly api: ServerApi;
  readonly namespace: string;
  readonly onFailure: (error: unknown) => void;
  handler: ProxyHandler | undefined;
  /** The previous scenario may have left runs or reserved workflow ids in the namespace. */
  isDirty = false;
  #server: GrpcServer | undefined;
  readonly #polledQueues = new Set<string>();
  readonly #startedWorkers = new Set<string>();
  readonly #pollQueues = new Map<string, TaskPollQueue>();

  constructor(api: ServerApi, namespace: string, onFailure: (error: unknown) => void) {
    this.api = api;
    this.namespace = namespace;
    this.onFailure = onFailure;
  }

  get address(): string {
    return this.#server?.address ?? '';
  }

  async open(): Promise<void> {
    this.#server = await startGrpcServer((call) =>
      this.#handleCall(call).catch((error) => {
        this.onFailure(error);
        return new Promise<never>(() => {});
      }),
    );
  }

  /** Starts polling `queue` on the server. Repeated calls have no effect. */
  startPolling(kind: TaskKind, queue: string): void {
    const key = `${kind} ${queue}`;
    if (this.#polledQueues.has(key)) return;
    this.#polledQueues.add(key);
    this.#poll(kind, queue).catch(this.onFailure);
  }

  /** Delivers a task to the worker of `host` for its queue, which is started on first use. */
  deliverTask({ kind, queue, bytes }: PolledTask, host: WorkerHost): void {
    const workerKey = `${host.id} ${queue}`;
    if (!this.#startedWorkers.has(workerKey)) host.startWorker(this.namespace, queue).catch(this.onFailure);
    this.#startedWorkers.add(workerKey);
    this.#getPollQueue(kind, host.id, queue).enqueue(bytes);
  }

  close(): void {
    this.#server?.close();
  }

  async #poll(kind: TaskKind, queue: string): Promise<never> {
    const request = { namespace: this.namespace, taskQueue: { name: queue, kind: 1 }, identity: WORKER_IDENTITY };
    for (;;) {
      const reply = await this.api.tryCall(`Poll${kind}TaskQueue`, request);
      if (reply.status === GrpcStatus.Ok) {
        if (reply.body.length > 0) this.handler?.onTask({ kind, queue, bytes: reply.body });
      } else if (reply.status !== GrpcStatus.DeadlineExceeded) {
        throw new ReplayCheckError(
          'dev-server-failed',
          `The dev server rejected a poll for tasks: ${getReplyMessage(reply)}`,
        );
      }
    }
  }

  async #handleCall(call: GrpcCall): Promise<GrpcReply> {
    const kind = /^Poll(Workflow|Activity|Nexus)TaskQueue$/.exec(call.method)?.[1] as TaskKind | undefined;
    if (!kind) return this.handler?.onCall(call) ?? this.api.forward(call);
    const { taskQueue } = this.api.decode(`Poll${kind}TaskQueueRequest`, call.body);
    return this.#getPollQueue(kind, String(call.headers[WORKER_HOST_HEADER]), taskQueue?.name ?? '').poll(call.signal);
  }

  #getPollQueue(kind: TaskKind, hostId: string, queue: string): TaskPollQueue {
    return this.#pollQueues.getOrInsertComputed(`${kind} ${hostId} ${queue}`, () => new TaskPollQueue());
  }
}
