import type { Build } from '../../core/build.js';
import { type Problem, toProblem } from '../../core/error.js';
import type { ChildProcessOptions, RpcChildProcess } from '../process/child-process.js';
import { ProcessPool } from '../process/process-pool.js';
import type { RpcResult, RpcService } from '../process/protocol.js';
import { createStartupError } from './crash-finding.js';
import type { ReplayService } from './replay-service.js';
import type { ReplaySettings } from './replay-settings.js';

/** The methods with which a process sets up a build. Every other method of the service is a job. */
export type BuildService = Pick<ReplayService, 'load' | 'bundle' | 'start'>;

export interface BuildPoolOptions extends Omit<ChildProcessOptions, 'cwd'> {
  /** The maximum number of processes. */
  readonly size: number;
  /** The expected number of jobs, if it is known. */
  readonly expected?: number | undefined;
  /** The `bundled` of a pool with the same code and entry. This pool bundles only if that one fails to. */
  readonly sharedBundle?: Promise<RpcResult<BuildService, 'bundle'>> | undefined;
  /** The module that serves the service. By default, the replay service's. */
  readonly entry?: URL | undefined;
}

/** A pool whose processes each load one build. The first process bundles while the others load the SDK. */
export class BuildPool<Service extends BuildService & RpcService = ReplayService> extends ProcessPool<Service> {
  readonly build: Build;
  /** Resolves once the worker options are loaded, before bundling. */
  readonly loaded: Promise<RpcResult<BuildService, 'load'>>;
  /** Rejects with the reason why the build can't run. */
  readonly bundled: Promise<RpcResult<Service, 'bundle'>>;

  /** `settings` can resolve late, since bundling does not need them. */
  constructor(build: Build, settings: ReplaySettings | Promise<ReplaySettings>, options: BuildPoolOptions) {
    const loaded = Promise.withResolvers<RpcResult<BuildService, 'load'>>();
    const bundled = Promise.withResolvers<RpcResult<BuildService, 'bundle'>>();
    super({
      ...options,
      entry: options.entry ?? new URL('./replay-process.js', import.meta.url),
      cwd: build.root,
      expectedJobCount: options.expected,
      mapStartupError: createStartupError,
      async initialize(serviceProcess, isFirst) {
        const child = serviceProcess as unknown as RpcChildProcess<BuildService>;
        loaded.resolve(await child.call('load', build));
        const sharedBundle = await options.sharedBundle?.catch(() => undefined);
        const hasOwnBundle = isFirst && !sharedBundle;
        if (isFirst) bundled.resolve(sharedBundle ?? (await child.call('bundle')));
        await child.call('start', await settings, hasOwnBundle ? undefined : (await bundled.promise).bundle);
      },
    });
    for (const { promise, reject } of [loaded, bundled]) {
      this.started.catch(reject);
      promise.catch(() => {});
    }
    this.loaded = loaded.promise;
    this.build = build;
    this.bundled = bundled.promise as Promise<RpcResult<Service, 'bundle'>>;
  }

  /** Why the build can't run, once that is known. */
  get problem(): Problem | undefined {
    return this.closeReason === undefined ? undefined : toProblem(this.closeReason);
  }
}
