import type { Activator } from '../sdk/internals.js';
import type { PatchCallSummary } from './protocol.js';

/** The results of `patched()` in one namespace. */
export class PatchCallLog {
  readonly #called = new Set<string>();
  readonly #declined = new Set<string>();
  readonly #switched = new Set<string>();
  /** An activator executes its run from the first event, so it sees every call that the run has made. */
  readonly #unpatchedIdsByRun = new WeakMap<Activator, Set<string>>();

  recordCall(activator: Activator, id: string, isPatched: boolean): void {
    const unpatchedIds = this.#unpatchedIdsByRun.getOrInsert(activator, new Set());
    this.#called.add(id);
    if (isPatched && unpatchedIds.has(id)) this.#switched.add(id);
    if (!isPatched) unpatchedIds.add(id);
    if (!isPatched && !activator.info.unsafe.isReplaying) this.#declined.add(id);
  }

  summarize(): PatchCallSummary {
    return { called: [...this.#called], declined: [...this.#declined], switched: [...this.#switched] };
  }
}
