import type { ActivityCall } from '../../core/rehearsal/activity-calls.js';
import type { NamespaceProxy, WorkerHost } from '../proxy/namespace-proxy.js';
import type { WorkerVariant } from './live-build.js';
import type { CallLog, PatchCallSummary } from './protocol.js';

/** The builds that execute one scenario run, in order, and the calls that each of them observed. */
export class WorkerAssignment {
  readonly variants: WorkerVariant[] = [];
  readonly #proxy: NamespaceProxy;
  readonly #scenarioName: string;
  readonly #callLogs: (CallLog & { readonly buildIndex: number })[] = [];

  constructor(proxy: NamespaceProxy, scenarioName: string) {
    this.#proxy = proxy;
    this.#scenarioName = scenarioName;
  }

  /** The variant that receives tasks now. */
  get current(): WorkerVariant {
    return this.variants.at(-1) as WorkerVariant;
  }

  /**
   * Workers cache runs, as default workers do, so that a query handler or a validator that changes a run has its real
   * effect. A deployment starts with an empty cache, and core has no call that evicts a run. So a process that has
   * already executed this run continues it on a second worker, which has no cache.
   */
  get host(): WorkerHost {
    const { live } = this.current;
    const useCache = this.variants.filter((variant) => variant.live === live).length === 1;
    const id = `${encodeURIComponent(live.build.name)}/${useCache ? 'cached' : 'uncached'}`;
    return {
      id,
      startWorker: (namespace, taskQueue) =>
        live.child.call('startWorker', { namespace, taskQueue, hostId: id, useCache }),
    };
  }

  /** The first attempt of each activity call, as of the last `drainCallLogs`. */
  get activityCalls(): (ActivityCall & { readonly buildIndex: number })[] {
    const attempts = this.#callLogs.flatMap(({ activities, buildIndex }) =>
      activities.map((call) => ({ ...call, buildIndex })),
    );
    return [...Map.groupBy(attempts, ({ key }) => key).values()].flatMap((group) => group.slice(0, 1));
  }

  listPatchIds(kind: keyof PatchCallSummary): string[] {
    return [...new Set(this.#callLogs.flatMap(({ patches }) => patches[kind]))].sort();
  }

  async switchTo(variant: WorkerVariant): Promise<void> {
    const { namespace, address } = this.#proxy;
    const { live, declinedPatches } = variant;
    await this.drainCallLogs();
    await live.child.call('assignScenario', { namespace, address, scenarioName: this.#scenarioName, declinedPatches });
    this.variants.push(variant);
  }

  async drainCallLogs(): Promise<void> {
    const buildIndex = this.variants.length - 1;
    const children = new Set(this.variants.map(({ live }) => live.child));
    const logs = await Promise.all([...children].map((child) => child.call('drainCallLog', this.#proxy.namespace)));
    this.#callLogs.push(...logs.map((log) => ({ ...log, buildIndex })));
  }
}
