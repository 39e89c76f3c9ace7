import type { Failure, Payload } from '../history/history.js';
import { toMilliseconds } from '../history/proto-values.js';
import { getCancelledHandle } from '../steps/issued-steps.js';
import type { ActivationRecord, Command } from '../steps/replay-trace.js';
import { addClosingCommand, addUnansweredCommand, type Closing, getClosing } from './events/command-events.js';
import { EventLog, toTimestamp } from './events/event-log.js';
import { findResolution, startOperation } from './operation-commands.js';
import type { Job, Operation, OperationContext, Outcome } from './operations/operation.js';
import type { RunValues } from './run-values.js';
import { UpdateTracker } from './update-tracker.js';
import type { ActivationInput, WorkflowInstance } from './workflow-instance.js';

/** The server fails a workflow task that leaves more operations of one kind pending. */
const MAX_PENDING_OPERATION_COUNT = 2000;
/** A loop of local activities never ends its workflow task. */
const MAX_ACTIVATIONS_PER_TASK = 200;
/** The typical size of an event, for `workflowInfo().historySize`. */
const BYTES_PER_EVENT = 150;

export interface RunEnvironment {
  readonly instance: WorkflowInstance;
  readonly values: RunValues;
  readonly namespace: string;
  readonly taskQueue: string;
  readonly sdkVersion: string;
  /** The flags that the SDK's core records in a run's first workflow task. */
  readonly coreFlags: readonly number[];
  /** Decides how a local activity ends. */
  selectOutcome(operation: Operation): Outcome;
}

/** Stands in for the server in one run: it turns the workflow's commands into events, and events into activations. */
export class SimulatedRun {
  readonly log = new EventLog();
  /** The operations that the run waits for, by kind and sequence number, oldest first. */
  readonly pending = new Map<string, Operation>();
  readonly updates = new UpdateTracker(this.log);
  /** The activations of completed workflow tasks, with their commands. */
  readonly records: ActivationRecord[] = [];
  /** The same activations as core would send them in a replay of the history. */
  readonly replayActivations: ActivationInput[] = [];
  runId = '';
  closing: Closing | undefined;
  /** Why the last workflow task failed. */
  failure: Failure | undefined;
  /** A real server would refuse one of the run's commands, or the run has left the simulator's limits. */
  isRefused = false;
  isContinueAsNewSuggested = false;
  readonly #environment: RunEnvironment;
  readonly #context: OperationContext;
  readonly #occurrences = new Map<string, number>();
  readonly #patchIds = new Set<string>();
  readonly #langFlags = new Set<number>();
  #jobs: Job[] = [];
  #closingCommand: Command | undefined;

  constructor(environment: RunEnvironment) {
    const { values, namespace } = environment;
    this.#environment = environment;
    this.#context = {
      log: this.log,
      namespace,
      createKey: (kind, name) => this.createKey(kind, name),
      addJob: (job) => this.addJob(job),
      generateResult: (call) => values.generateResult(call),
      generateFailure: (key, mayBeRetryable) => values.generateFailure(key, mayBeRetryable),
    };
  }

  get isRunning(): boolean {
    return !this.closing && !this.failure && !this.isRefused;
  }

  createKey(kind: string, name: string): string {
    const prefix = name ? `${kind}:${name}` : kind;
    const occurrence = (this.#occurrences.get(prefix) ?? 0) + 1;
    this.#occurrences.set(prefix, occurrence);
    return `${prefix}#${occurrence}`;
  }

  countOccurrences(prefix: string): number {
    return this.#occurrences.get(prefix) ?? 0;
  }

  addJob(job: Job): void {
    this.#jobs.push(job);
  }

  resolveOperation(handle: string, outcome: Outcome): void {
    if (!this.pending.get(handle)?.resolve(outcome)) this.pending.delete(handle);
  }

  /** Runs a workflow task with the jobs that have been added. */
  async runTask(): Promise<void> {
    const { log } = this;
    const { taskQueue, coreFlags, sdkVersion } = this.#environment;
    const lengthBefore = log.length;
    const isSpeculative = this.#jobs.every((job) => job.doUpdate);
    const scheduledEventId = log.appendEvent('WorkflowTaskScheduled', {
      taskQueue: { name: taskQueue, kind: 1 },
      startToCloseTimeout: toTimestamp(10_000),
      attempt: 1,
    });
    const startedEventId = log.appendEvent('WorkflowTaskStarted', {
      scheduledEventId,
      suggestContinueAsNew: this.isContinueAsNewSuggested,
      historySizeBytes: log.length * BYTES_PER_EVENT,
    });
    this.updates.sequencingEventId = scheduledEventId;
    const [flagCount, patchCount] = [this.#langFlags.size, this.#patchIds.size];
    const activations = await this.#runActivations(startedEventId);
    if (this.failure || this.isRefused) return;
    // The server keeps no record of a task that only rejects updates.
    if (isSpeculative && !log.hasUnsentCommands && !this.closing) {
      log.setLength(lengthBefore);
      return;
    }

    const langUsedFlags = [...this.#langFlags].slice(flagCount);
    const isFirst = this.replayActivations.length === 0;
    const sdkMetadata = {
      langUsedFlags,
      ...(isFirst && { coreUsedFlags: coreFlags, sdkName: 'temporal-typescript', sdkVersion }),
    };
    log.sendCommands(log.appendEvent('WorkflowTaskCompleted', { scheduledEventId, startedEventId, sdkMetadata }));
    const patchJobs = [...this.#patchIds].slice(patchCount).map((patchId) => ({ notifyHasPatch: { patchId } }));
    for (const [index, activation] of activations.entries()) {
      const jobs = (activation.jobs ?? []).flatMap((job) => this.updates.toReplayJob(job) ?? []);
      this.replayActivations.push({
        ...activation,
        isReplaying: true,
        availableInternalFlags: [...this.#langFlags],
        lastSdkVersion: sdkVersion,
        jobs: sortJobs(index === 0 ? [...jobs, ...patchJobs] : jobs),
      });
    }
  }

  /**
   * Passes on an activation of a recorded history. `onResolution` sees each operation that it starts or ends.
   * Call `endReplay` after the last.
   */
  async replayActivation(
    activation: ActivationInput,
    onResolution: (operation: Operation, outcome: Outcome, result: Payload | undefined) => void,
  ): Promise<void> {
    const { log } = this;
    const task = activation.historyLength ?? 0;
    if (task !== this.records.at(-1)?.task) log.sendCommands(log.length);
    log.setLength(task);
    log.nowMs = toMilliseconds(activation.timestamp);
    this.runId = activation.runId ?? '';
    this.isContinueAsNewSuggested = Boolean(activation.continueAsNewSuggested);
    // Core has made the jobs that the last activation's commands call for.
    this.#jobs = [];
    for (const job of activation.jobs ?? []) {
      if (job.doUpdate) this.updates.addRequest(job.doUpdate);
      const { handle = '', outcome, result } = findResolution(job) ?? {};
      const operation = this.pending.get(handle);
      if (!operation || !outcome) continue;
      if (outcome === 'starts') operation.markStarted?.();
      else this.pending.delete(handle);
      onResolution(operation, outcome, result);
    }
    await this.#activate(activation);
  }

  /** Completes the last task of a recorded history, whose local activities may not have ended. */
  async endReplay(): Promise<void> {
    if (this.records.at(-1)?.live === false) this.#jobs = [];
    if (this.isRunning) await this.#runActivations(this.log.length);
    this.log.sendCommands(this.log.appendEvent('WorkflowTaskCompleted', {}));
  }

  /** The answer to a query, or why it failed. */
  async askQuery(name: string, input: Payload[]): Promise<{ answer?: Payload | null; failure?: Failure | null }> {
    const { successful, failed } = await this.#environment.instance.activate({
      runId: this.runId,
      timestamp: toTimestamp(this.log.nowMs),
      historyLength: this.log.length,
      jobs: [{ queryWorkflow: { queryId: 'query', queryType: name, arguments: input } }],
    });
    const response = successful?.commands?.find(({ respondToQuery }) => respondToQuery)?.respondToQuery;
    return { answer: response?.succeeded?.response, failure: response?.failed ?? failed?.failure };
  }

  /** Activates the workflow until it has no job left in this task. */
  async #runActivations(task: number): Promise<ActivationInput[]> {
    const activations: ActivationInput[] = [];
    while (this.isRunning) {
      if (this.#jobs.length === 0) this.#resolveLocalActivities();
      if (this.#jobs.length === 0) break;
      const activation = {
        runId: this.runId,
        timestamp: toTimestamp(this.log.nowMs),
        historyLength: task,
        historySizeBytes: (task - 1) * BYTES_PER_EVENT,
        continueAsNewSuggested: this.isContinueAsNewSuggested,
        jobs: sortJobs(this.#jobs.splice(0)),
      } as unknown as ActivationInput;
      activations.push(activation);
      await this.#activate(activation);
      this.isRefused ||=
        activations.length > MAX_ACTIVATIONS_PER_TASK || this.pending.size > MAX_PENDING_OPERATION_COUNT;
    }
    // Core moves the closing command behind all others.
    if (this.#closingCommand) addClosingCommand(this.#closingCommand, this.log);
    return activations;
  }

  /** They end together and in order, which every version of core replays in the same way. */
  #resolveLocalActivities(): void {
    for (const [handle, operation] of this.pending) {
      if (operation.isLocal) this.resolveOperation(handle, this.#environment.selectOutcome(operation));
    }
  }

  async #activate(activation: ActivationInput): Promise<void> {
    const jobs = [...(activation.jobs ?? [])];
    const { successful, failed } = await this.#environment.instance.activate(activation);
    if (failed) {
      this.failure = failed.failure ?? {};
      return;
    }
    const commands = successful?.commands ?? [];
    this.records.push({ task: activation.historyLength ?? 0, live: !activation.isReplaying, jobs, commands });
    for (const flag of successful?.usedInternalFlags ?? []) this.#langFlags.add(flag);
    for (const command of commands) this.#applyCommand(command);
  }

  #applyCommand(command: Command): void {
    const name =
      command.scheduleActivity?.activityType ??
      command.startChildWorkflowExecution?.workflowType ??
      command.signalExternalWorkflowExecution?.signalName;
    this.isRefused ||= name === '';
    const started = startOperation(command, this.#context);
    if (started) {
      this.pending.set(started.handle, started.operation);
      return;
    }
    const cancelledHandle = getCancelledHandle(command);
    const closing = getClosing(command);
    if (cancelledHandle) {
      if (!this.pending.get(cancelledHandle)?.cancel()) this.pending.delete(cancelledHandle);
    } else if (closing) {
      this.closing ??= closing;
      this.#closingCommand ??= command;
    } else if (command.updateResponse) this.updates.applyResponse(command.updateResponse);
    else addUnansweredCommand(command, this.log, this.#patchIds);
  }
}

/** The order in which core sends the jobs of one activation. */
function sortJobs(jobs: Job[]): Job[] {
  const getRank = (job: Job): number =>
    [
      job.initializeWorkflow,
      job.notifyHasPatch,
      job.signalWorkflow,
      job.doUpdate,
      !job.resolveActivity?.isLocal,
      true,
    ].findIndex(Boolean);
  return jobs.length > 1 ? jobs.sort((a, b) => getRank(a) - getRank(b)) : jobs;
}
