import type { Report } from '../../core/check/report.js';
import { toProblem } from '../../core/error.js';
import { buildRunQuery } from '../../core/selection/query.js';
import { formatScheduleName, type ScheduledWorkflow } from '../../core/selection/schedule.js';
import { isInShard } from '../../core/shard.js';
import type { Checker } from '../check/checker.js';
import type { CodecServer } from '../replay/remote-codec.js';
import type { BundledBuild } from '../replay/replay-service.js';
import type { RunSource } from '../server/fetch.js';
import {
  type ConnectionProfile,
  createRemoteCodecFactory,
  loadProfile,
  resolveEndpoint,
  type ServerEndpoint,
} from '../server/profile.js';
import { RunListing } from '../server/run-listing.js';
import { RunReader } from '../server/run-reader.js';
import { listSchedules, type ScheduleListing } from '../server/schedules.js';
import { ServerConnection } from '../server/server-connection.js';
import type { HistoryInput, InputOptions } from './history-input.js';

type WorkerSettings = Partial<BundledBuild['worker']>;

export interface OpenedQuery {
  readonly namespace: string;
  readonly workerQueues: readonly string[];
  readonly listing: RunListing;
  readonly reader: RunReader;
}

/** The runs of a query, as the input of a command. It never writes to the server. */
export class ServerInput implements HistoryInput {
  readonly scope = 'part';
  readonly expectedSourceCount = undefined;
  /** Settles once the namespace is known. */
  readonly remoteCodec: Promise<CodecServer | undefined>;
  readonly #options: InputOptions;
  readonly #profile: ConnectionProfile;
  readonly #endpoint: ServerEndpoint;
  readonly #startedAt = performance.now();
  #onNamespace: (namespace: string) => void = () => {};
  #schedules: Promise<ScheduleListing> | undefined;
  #server: ServerConnection | undefined;
  #opened: OpenedQuery | undefined;

  /** Throws if the settings are wrong. It does not connect yet. */
  constructor(options: InputOptions, cwd: string) {
    this.#options = options;
    this.#profile = loadProfile(options, cwd);
    this.#endpoint = resolveEndpoint(this.#profile);
    this.remoteCodec = new Promise<string>((resolve) => {
      this.#onNamespace = resolve;
    }).then(createRemoteCodecFactory(this.#profile));
  }

  get server(): ServerConnection {
    this.#server ??= new ServerConnection(this.#endpoint, this.#options);
    return this.#server;
  }

  /** The worker options of the primary build, or undefined if it can't run: the report then has the reason. */
  async getWorkerSettings(checker: Pick<Checker, 'getPrimaryWorkerSettings'>): Promise<WorkerSettings | undefined> {
    // Loads the client while the build is being bundled.
    void this.server;
    const worker = await checker.getPrimaryWorkerSettings().catch(() => undefined);
    this.#options.signal?.throwIfAborted();
    this.resolveNamespace(worker ?? {});
    return worker;
  }

  resolveNamespace(worker: WorkerSettings): string {
    const namespace = this.#profile.namespace ?? worker.namespace ?? 'default';
    this.#onNamespace(namespace);
    return namespace;
  }

  /** Starts the listing. Call it, or `listSources`, once. */
  async open(worker: WorkerSettings): Promise<OpenedQuery> {
    const options = this.#options;
    const namespace = this.resolveNamespace(worker);
    const workerQueues = [...new Set([worker.taskQueue ?? [], options.workerTaskQueues ?? []].flat())];
    const query = buildRunQuery(options, workerQueues, Date.now());
    this.#opened = {
      namespace,
      workerQueues,
      listing: await RunListing.open(this.server, { ...options, namespace, ...query, version: worker.deployment }),
      reader: new RunReader(this.server, namespace, this.#startedAt + (options.timeBudget ?? Infinity)),
    };
    return this.#opened;
  }

  async listSources(checker: Checker): Promise<AsyncIterable<RunSource> | []> {
    const worker = await this.getWorkerSettings(checker);
    if (!worker) return [];
    const { listing, reader } = await this.open(worker);
    return reader.readSources(listing);
  }

  /** Every Schedule of the namespace. Call it after `open` or `listSources`. */
  listSchedules(): Promise<ScheduleListing> {
    this.#schedules ??= this.#opened
      ? listSchedules(this.server, this.#opened.namespace)
      : Promise.resolve({ schedules: [] });
    return this.#schedules;
  }

  /** Checks the Schedules that start workflows of this worker. A check of one workflow id has none. */
  async checkSchedules(checker: Checker): Promise<Partial<Pick<Report, 'schedules' | 'problems'>>> {
    const { workflowId, signal } = this.#options;
    if (!this.#opened || workflowId !== undefined || !(await checker.waitForBuilds())) return {};
    const opened = this.#opened;
    try {
      const { schedules, problem } = await this.listSchedules();
      if (problem) return { schedules: { results: [], problem } };
      const selected = schedules.length > 0 ? await selectSchedules(schedules, opened, checker, this.#options) : [];
      if (selected.length === 0) return {};
      const { checkSchedules } = await import('./check-schedules.js');
      return { schedules: { results: await checkSchedules(checker, selected, opened.namespace, signal) } };
    } catch (error) {
      signal?.throwIfAborted();
      const problem = toProblem(error);
      return { problems: [{ ...problem, message: `Schedules could not be checked. ${problem.message}` }] };
    }
  }

  getTotalCount(): number | undefined {
    return this.#opened && this.#opened.listing.total - this.#opened.reader.notFoundCount;
  }

  getSummary(checked?: number): Partial<Pick<Report, 'selection' | 'shard' | 'problems'>> {
    const { shard, allowEmpty } = this.#options;
    if (!this.#opened) return { ...(shard && { shard }) };
    const { listing, reader } = this.#opened;
    const problems = reader.problem ? [reader.problem] : [];
    // An empty shard passes, so the input must report that all shards are empty.
    if (shard && listing.isEmpty && !allowEmpty && !reader.problem)
      problems.push({
        code: 'no-histories',
        message: 'No shard has a run to check.',
        next: 'If that is expected, pass --allow-empty.',
      });
    return {
      selection: {
        ...listing.selection,
        checked: checked ?? reader.readCount,
        gone: reader.notFoundCount,
        ...(reader.timedOut && { limitedBy: 'time' }),
      },
      ...(shard && { shard }),
      problems,
    };
  }

  async close(): Promise<void> {
    await this.#server?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

async function selectSchedules(
  schedules: readonly ScheduledWorkflow[],
  { namespace, workerQueues, listing }: OpenedQuery,
  checker: Checker,
  { taskQueue, workflowType, includePinned, shard }: InputOptions,
): Promise<ScheduledWorkflow[]> {
  const namedQueues = taskQueue === undefined ? workerQueues : [taskQueue];
  // If no option names the worker's task queue, its runs and the types that a build exports identify its Schedules.
  const taskQueues = new Set(namedQueues.length > 0 ? namedQueues : listing.runs.map((run) => run.taskQueue));
  const builds = namedQueues.length > 0 ? [] : checker.builds;
  const exportedTypes = (await Promise.all(builds.map(({ replayer }) => replayer?.listWorkflowTypes()))).flat();
  return schedules.filter(
    (schedule) =>
      (taskQueues.has(schedule.taskQueue) || exportedTypes.includes(schedule.workflowType)) &&
      (workflowType === undefined || schedule.workflowType === workflowType) &&
      (includePinned || !schedule.isPinned) &&
      (!shard || isInShard(formatScheduleName(namespace, schedule), shard)),
  );
}
