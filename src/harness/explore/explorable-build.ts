import { hash } from 'node:crypto';
import type { ActivityHost } from '../../core/continuation/pending-activities.js';
import { COUNT_BUCKET_COUNT, type RunFeedback } from '../../core/exploration/generated-run.js';
import type { BuildInterface } from '../../core/interface/build-interface.js';
import type { CheckedBuild } from '../check/checked-builds.js';
import { readBuildInterface } from '../interface/read-build-interface.js';
import { ProcessPool } from '../process/process-pool.js';
import { createStartupError } from '../replay/crash-finding.js';
import type { BundledBuild } from '../replay/replay-service.js';
import type { Replayer } from '../replay/replayer.js';
import { removeInstallPaths } from '../static-analysis/install-paths.js';
import type { CodeIndex } from './code-index.js';
import type { ExploreService } from './explore-service.js';

/** The task queue of generated runs, where the worker options name none. */
const DEFAULT_TASK_QUEUE = 'replay-check';

/** Builds that differ only in their patch settings share a bundle. */
const codeIndexes = new WeakMap<object, Promise<CodeIndex>>();

/** A build of a check with what exploration needs of it. Each part is made when it is first needed. */
export class ExplorableBuild {
  readonly name: string;
  readonly role: CheckedBuild['role'];
  readonly replayer: Replayer;
  readonly bundled: BundledBuild;
  /** The probes that any history or generated run has executed. */
  readonly executedProbes = new Set<number>();
  readonly #processCount: number;
  readonly #signal: AbortSignal | undefined;
  #buildInterface: Promise<BuildInterface> | undefined;
  #pool: ProcessPool<ExploreService> | undefined;
  #bundleDigest: string | undefined;
  #isClosed = false;

  constructor(
    build: CheckedBuild & { readonly replayer: Replayer },
    bundled: BundledBuild,
    processCount: number,
    signal?: AbortSignal,
  ) {
    this.name = build.name;
    this.role = build.role;
    this.replayer = build.replayer;
    this.bundled = bundled;
    this.#processCount = processCount;
    this.#signal = signal;
  }

  /** Where its generated runs take place. */
  get runLocation(): { taskQueue: string; namespace: string } {
    const { taskQueue = DEFAULT_TASK_QUEUE, namespace = 'default' } = this.bundled.worker;
    return { taskQueue, namespace };
  }

  get pool(): ProcessPool<ExploreService> {
    if (this.#isClosed) throw new Error('The explorer was closed.');
    this.#pool ??= this.#createPool();
    return this.#pool;
  }

  getCode(): Promise<CodeIndex> {
    const { bundle } = this.bundled;
    return codeIndexes.getOrInsertComputed(bundle, async () => {
      const { CodeIndex } = await import('./code-index.js');
      return new CodeIndex(bundle, this.replayer.build.root);
    });
  }

  getInterface(): Promise<BuildInterface> {
    this.#buildInterface ??= readBuildInterface(this.replayer.build, this.#signal);
    return this.#buildInterface;
  }

  /** The exports that are no workflow, if the types have been read. An unchanged build's never are. */
  async listKnownNonWorkflows(): Promise<readonly string[]> {
    return (await this.#buildInterface?.catch(() => undefined))?.nonWorkflowExports ?? [];
  }

  async getActivityHost(): Promise<ActivityHost> {
    const { activityNames, taskQueue } = this.bundled.worker;
    return { buildInterface: await this.getInterface(), activityNames, taskQueue };
  }

  /** True only if `workflowType` does the same on both builds. */
  async hasSameBehavior(other: ExplorableBuild, workflowType: string): Promise<boolean> {
    if (this.#describeSettings() !== other.#describeSettings()) return false;
    if (this.#getBundleDigest() === other.#getBundleDigest()) return true;
    const [own, theirs] = await Promise.all([this.getCode(), other.getCode()]);
    return own.getReachableCode(workflowType).fingerprint === theirs.getReachableCode(workflowType).fingerprint;
  }

  recordCoverage({ probes }: RunFeedback, executedProbes?: Set<number>): void {
    for (const feature of probes) {
      const probe = Math.floor(feature / COUNT_BUCKET_COUNT);
      this.executedProbes.add(probe);
      executedProbes?.add(probe);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#pool?.close();
  }

  #describeSettings(): string {
    const { ungate, declinePatches, deprecate } = this.replayer.build;
    const { contents, worker } = this.bundled;
    return JSON.stringify([
      contents.sdk,
      contents.plugins,
      ungate,
      declinePatches,
      deprecate,
      worker.failureErrorTypes,
    ]);
  }

  #getBundleDigest(): string {
    this.#bundleDigest ??= hash('sha1', removeInstallPaths(this.bundled.bundle.code));
    return this.#bundleDigest;
  }

  #createPool(): ProcessPool<ExploreService> {
    const { build } = this.replayer;
    const setup = Promise.all([this.getCode(), this.getInterface(), this.replayer.listWorkflowTypes()]).then(
      ([code, buildInterface, workflowTypes]) => ({
        ...this.runLocation,
        bundle: { ...this.bundled.bundle, code: code.instrumented.code },
        probeCount: code.instrumented.probeNodes.length,
        buildInterface,
        filesByType: new Map(workflowTypes.map((type) => [type, code.listReachableFiles(type)])),
        declinedPatchIds: build.declinePatches ?? [],
      }),
    );
    setup.catch(() => {});
    return new ProcessPool<ExploreService>({
      entry: new URL('./explore-process.js', import.meta.url),
      cwd: build.root,
      size: this.#processCount,
      expectedJobCount: 1,
      mapStartupError: createStartupError,
      async initialize(child) {
        await child.call('load', build);
        await child.call('start', await setup);
      },
    });
  }
}
