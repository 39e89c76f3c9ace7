import type { HarnessEvent } from '../../core/check/event.js';
import { EventStream } from '../events.js';

type Progress = Extract<HarnessEvent, { type: 'progress' }>;

/** One worker's events. It forwards them to the command's stream, with the worker's name and the summed progress. */
export class WorkerEventStream extends EventStream {
  readonly #target: EventStream;
  readonly #worker: string;
  readonly #progressByWorker: Map<string, Progress>;

  /** All workers of a command share `progressByWorker`. */
  constructor(target: EventStream, worker: string, progressByWorker: Map<string, Progress>) {
    super();
    this.#target = target;
    this.#worker = worker;
    this.#progressByWorker = progressByWorker;
  }

  override hasListener(types: readonly HarnessEvent['type'][]): boolean {
    return super.hasListener(types) || this.#target.hasListener(types);
  }

  override emit(event: HarnessEvent): void {
    super.emit(event);
    this.#target.emit(this.#translateEvent(event));
  }

  #translateEvent(event: HarnessEvent): HarnessEvent {
    if (event.type === 'activity') return { ...event, message: `${this.#worker}: ${event.message}` };
    if (event.type === 'result') return { ...event, result: { ...event.result, worker: this.#worker } };
    if (event.type !== 'progress') return event;
    const entries = [...this.#progressByWorker.set(this.#worker, event).values()];
    const done = entries.reduce((sum, entry) => sum + entry.done, 0);
    const total = entries.reduce((sum, entry) => sum + (entry.total ?? Number.NaN), 0);
    return { ...event, done, total: Number.isNaN(total) ? undefined : total };
  }
}
