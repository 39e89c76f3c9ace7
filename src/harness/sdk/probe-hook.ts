import vm from 'node:vm';
import type { Activator } from './internals.js';

/** The global function that the probes in a bundle call. */
export const PROBE_FUNCTION_NAME = '__replayCheckRan';

type ProbedActivator = Activator & { patchActivationCallback?(info: Activator['info'], id: string): unknown };

/** Gives every workflow context the probe function. Make it before the sandbox. */
export class ProbeHook {
  /** Preloaded modules run once, before any run, and serve them all. */
  readonly #preloadProbes = new Set<number>();
  #executedProbes = new Set<number>();
  #activator: ProbedActivator | undefined;

  constructor() {
    const { createContext } = vm;
    vm.createContext = (seed, options) => {
      const context = createContext(seed, options);
      const value = (probe: number): void => this.#recordProbe(probe, context.__TEMPORAL_ACTIVATOR__);
      return options?.microtaskMode === 'afterEvaluate'
        ? Object.defineProperty(context, PROBE_FUNCTION_NAME, { value })
        : context;
    };
  }

  /** The probes that recorded tasks have passed since the last call. */
  takeExecutedProbes(): number[] {
    const ran = [...new Set([...this.#preloadProbes, ...this.#executedProbes])];
    this.#executedProbes = new Set();
    return ran;
  }

  /** Whether the worker's `patchActivationCallback` would decline this patch for the latest run. Replay never asks it. */
  declinesPatch(id: string): boolean {
    try {
      return this.#activator?.patchActivationCallback?.(this.#activator.info, id) === false;
    } catch {
      return true;
    }
  }

  #recordProbe(probe: number, run: ProbedActivator | undefined): void {
    this.#activator = run;
    if (!run) this.#preloadProbes.add(probe);
    else if (run.info.unsafe.isReplaying) this.#executedProbes.add(probe);
  }
}
