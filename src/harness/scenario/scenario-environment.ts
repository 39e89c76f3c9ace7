import os from 'node:os';
import path from 'node:path';
import type { BuildSpec } from '../../core/build.js';
import type { Scenario } from '../../core/config/scenario.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { TimerPlan } from '../../core/scenario/timer-schedule.js';
import { prepareBuild } from '../build/prepare.js';
import { type DevServer, startDevServer } from '../dev-server/dev-server.js';
import type { OperationOptions } from '../events.js';
import type { RpcChildProcess } from '../process/child-process.js';
import type { Project } from '../project/project.js';
import { createErrorReply, type GrpcServer, GrpcStatus, startGrpcServer } from '../proxy/grpc.js';
import { FIRST_NAMESPACE, prepareNamespace } from '../proxy/namespace.js';
import { NamespaceProxy } from '../proxy/namespace-proxy.js';
import { ServerApi } from '../proxy/server-api.js';
import type { WorkerSwitchPlan } from './driver-types.js';
import { type LiveBuild, loadLiveBuild, startLiveProcess, toLiveProcessError } from './live-build.js';
import type { LiveService } from './protocol.js';
import { runScenarioAttempt, type ScenarioRunResult } from './run-scenario.js';

const DEFAULT_TASK_QUEUE = 'replay-check';
const HIDDEN_MESSAGE = '‹hidden; --show-payloads shows the message›';
const MAX_DEFAULT_CONCURRENCY = 8;
/** Each attempt but the last finds one more timer that has to fire. */
const MAX_ATTEMPT_COUNT = 40;

export interface ScenarioEnvironmentOptions extends OperationOptions {
  /** How many scenario runs execute concurrently. By default two a core, and at most 8. */
  readonly concurrency?: number | undefined;
  /** Show values that came through a codec. */
  readonly showPayloads?: boolean | undefined;
}

/** A private dev server and the builds that run scenarios on it. */
export class ScenarioEnvironment {
  readonly #project: Project;
  readonly #server: DevServer;
  readonly #api: Promise<ServerApi>;
  /** Forwards to the dev server, and has an address before the dev server has started. */
  readonly #forwardingServer: Promise<GrpcServer>;
  readonly #children: RpcChildProcess<LiveService>[] = [];
  readonly #proxies: NamespaceProxy[] = [];
  /** One entry for each run that may start now: an idle proxy, or undefined for one that is not open yet. */
  readonly #idleProxies: (NamespaceProxy | undefined)[];
  readonly #proxyWaiters: ((proxy: NamespaceProxy | undefined) => void)[] = [];
  readonly #abortController = new AbortController();
  readonly #aborted: Promise<never>;
  readonly #options: ScenarioEnvironmentOptions;
  readonly #pathReplacements = new Map<string, string>();
  /** A Nexus endpoint targets one namespace, so all runs must share it. */
  readonly #hasSingleNamespace: boolean;
  readonly #onAbort = (): void => this.#abortController.abort(this.#options.signal?.reason);

  constructor(project: Project, options: ScenarioEnvironmentOptions) {
    options.signal?.throwIfAborted();
    const { devServer = {} } = project.config;
    const { concurrency = Math.min(2 * os.availableParallelism(), MAX_DEFAULT_CONCURRENCY) } = options;
    this.#project = project;
    this.#options = options;
    this.#hasSingleNamespace = Object.keys(devServer.nexusEndpoints ?? {}).length > 0;
    this.#idleProxies = Array.from({ length: this.#hasSingleNamespace ? 1 : concurrency }, () => undefined);
    this.#server = startDevServer({ ...devServer, path: devServer.path && path.resolve(project.root, devServer.path) });
    this.#api = this.#server.address.then((address) => new ServerApi(address));
    this.#api.catch((error) => this.#abortController.abort(error));
    this.#forwardingServer = startGrpcServer((call) =>
      this.#api.then(
        (api) => api.forward(call),
        (error) => createErrorReply(GrpcStatus.Unavailable, getErrorMessage(error)),
      ),
    );
    const { signal } = this.#abortController;
    this.#aborted = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    this.#aborted.catch(() => {});
    options.signal?.addEventListener('abort', this.#onAbort);
  }

  /** Prepares a build, and starts its process. */
  async loadBuild(spec: BuildSpec): Promise<LiveBuild> {
    const build = await prepareBuild(spec, this.#project.root, {
      ...this.#options,
      signal: this.#abortController.signal,
    });
    const { address } = await this.#forwardingServer;
    this.#abortController.signal.throwIfAborted();
    const child = startLiveProcess(build, address);
    this.#children.push(child);
    this.#pathReplacements.set(build.root + path.sep, '');
    const live = await this.#raceWithAbort(loadLiveBuild(child, build, this.#project));
    child.call('waitForFailure').catch((error) => this.#abortController.abort(toLiveProcessError(error, build)));
    return live;
  }

  /** Runs a scenario once a namespace is idle. Rejects only if the command can't continue. */
  runScenario(scenario: Scenario, switchPlan: WorkerSwitchPlan): Promise<ScenarioRunResult> {
    return this.#raceWithAbort(this.#runScenario(scenario, switchPlan));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#options.signal?.removeEventListener('abort', this.#onAbort);
    this.#abortController.abort(new ReplayCheckError('closed', 'The dev server has been stopped.'));
    for (const proxy of this.#proxies) proxy.close();
    await Promise.all([
      this.#server.close(),
      this.#forwardingServer.then((server) => server.close()),
      ...this.#children.map((child) => child.close()),
      this.#api.then(
        (api) => api.close(),
        () => {},
      ),
    ]);
  }

  async #runScenario(scenario: Scenario, switchPlan: WorkerSwitchPlan): Promise<ScenarioRunResult> {
    const taskQueue =
      scenario.taskQueue ??
      switchPlan.variant.live.taskQueue ??
      this.#project.worker?.taskQueues?.[0] ??
      DEFAULT_TASK_QUEUE;
    const home = os.homedir().length > 1 ? [[os.homedir() + path.sep, `~${path.sep}`] as const] : [];
    const pathReplacements = new Map([...this.#pathReplacements, [this.#project.root + path.sep, ''], ...home]);
    const variants = [switchPlan.variant, ...(switchPlan.switches?.values() ?? [])];
    const hidden = !this.#options.showPayloads && variants.some(({ live }) => live.hasCodec);
    const redactMessage = (message = ''): string => (hidden ? HIDDEN_MESSAGE : message);
    const options = {
      ...switchPlan,
      scenario,
      taskQueue,
      pathReplacements,
      redactMessage,
      signal: this.#abortController.signal,
    };
    let proxy =
      this.#idleProxies.length > 0
        ? this.#idleProxies.pop()
        : await new Promise<NamespaceProxy | undefined>((resolve) => this.#proxyWaiters.push(resolve));
    try {
      let timerPlan: TimerPlan = new Map();
      for (let attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
        if (!proxy || (proxy.isDirty && !this.#hasSingleNamespace)) proxy = await this.#openProxy();
        const outcome = await runScenarioAttempt(proxy, { ...options, timerPlan });
        if ('outcome' in outcome) return outcome;
        timerPlan = outcome;
      }
      throw new ReplayCheckError(
        'endless-timers',
        `Scenario ${scenario.name} still waits for a timer after ${MAX_ATTEMPT_COUNT} were shortened.`,
        {
          next: 'If it loops forever, end it with { waitFor: { timers: 2 } } and { stop: true }.',
        },
      );
    } finally {
      const next = this.#proxyWaiters.shift();
      if (next) next(proxy);
      else this.#idleProxies.push(proxy);
    }
  }

  async #openProxy(): Promise<NamespaceProxy> {
    const api = await this.#api;
    this.#abortController.signal.throwIfAborted();
    const namespace = this.#proxies.length === 0 ? FIRST_NAMESPACE : `replay-check-${this.#proxies.length}`;
    // If a process has crashed, `waitForFailure` gives a better error than the call that it interrupted.
    const proxy = new NamespaceProxy(api, namespace, (error) => setImmediate(() => this.#abortController.abort(error)));
    const { devServer } = this.#project.config;
    this.#proxies.push(proxy);
    await proxy.open();
    await prepareNamespace(api, namespace, devServer);
    for (const queue of Object.values(devServer?.nexusEndpoints ?? {})) proxy.startPolling('Nexus', queue);
    return proxy;
  }

  async #raceWithAbort<T>(work: Promise<T>): Promise<T> {
    try {
      return await Promise.race([work, this.#aborted]);
    } catch (error) {
      throw this.#abortController.signal.aborted ? this.#abortController.signal.reason : error;
    }
  }
}
