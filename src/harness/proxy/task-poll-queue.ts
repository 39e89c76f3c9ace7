import { createOkReply, type GrpcReply } from './grpc.js';

/** Less than the deadline of a worker's poll. */
const POLL_TIMEOUT_MS = 50_000;

/** Matches the tasks for one worker with that worker's polls. */
export class TaskPollQueue {
  readonly #tasks: Uint8Array[] = [];
  readonly #polls = new Set<(task?: Uint8Array) => void>();

  enqueue(task: Uint8Array): void {
    const [poll] = this.#polls;
    if (poll) poll(task);
    else this.#tasks.push(task);
  }

  poll(signal: AbortSignal): Promise<GrpcReply> {
    if (this.#tasks.length > 0) return Promise.resolve(createOkReply(this.#tasks.shift()));
    return new Promise((resolve) => {
      const respond = (task?: Uint8Array): void => {
        clearTimeout(timer);
        this.#polls.delete(respond);
        resolve(createOkReply(task));
      };
      const timer = setTimeout(respond, POLL_TIMEOUT_MS).unref();
      signal.addEventListener('abort', () => respond());
      this.#polls.add(respond);
    });
  }
}
