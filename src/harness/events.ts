import type { HarnessEvent } from '../core/check/event.js';

type EventType = HarnessEvent['type'];
type Listener<T extends EventType> = (event: Extract<HarnessEvent, { type: T }>) => void;

interface Subscription {
  readonly type?: EventType;
  readonly listener: (event: never) => void;
}

/** The stream of events that the harness emits. Each `subscribe` call returns the function that unsubscribes. */
export class EventStream {
  readonly #subscriptions = new Set<Subscription>();

  subscribe<T extends EventType>(type: T, listener: Listener<T>): () => void {
    return this.#addSubscription({ type, listener });
  }

  subscribeAll(listener: (event: HarnessEvent) => void): () => void {
    return this.#addSubscription({ listener });
  }

  /** Whether a listener would receive an event of one of `types`. */
  hasListener(types: readonly EventType[]): boolean {
    return this.#subscriptions.values().some(({ type }) => type === undefined || types.includes(type));
  }

  emit(event: HarnessEvent): void {
    for (const { type, listener } of this.#subscriptions) {
      if (type === undefined || type === event.type) listener(event as never);
    }
  }

  #addSubscription(subscription: Subscription): () => void {
    this.#subscriptions.add(subscription);
    return () => void this.#subscriptions.delete(subscription);
  }
}

/** The options of every long operation. */
export interface OperationOptions {
  readonly signal?: AbortSignal | undefined;
  readonly events?: EventStream | undefined;
}
