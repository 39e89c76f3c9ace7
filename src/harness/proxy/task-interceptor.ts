import type { temporal } from '@temporalio/proto';
import { removeMachineDetails } from '../../core/golden/machine-details.js';
import type { Failure, HistoryEvent } from '../../core/history/history.js';
import { toNumber } from '../../core/history/proto-values.js';
import { createActivityKey } from '../../core/rehearsal/activity-calls.js';
import { createErrorReply, createOkReply, type GrpcCall, type GrpcReply, GrpcStatus, getReplyMessage } from './grpc.js';
import { STEP_HEADER } from './headers.js';
import type { NamespaceProxy, PolledTask, ProxyHandler, WorkerHost } from './namespace-proxy.js';

export type ServerCommand = temporal.api.command.v1.ICommand;

export interface WorkflowTask extends PolledTask {
  readonly runId: string;
  readonly token: string;
  readonly startedEventId: number;
  /** It is a query task, with no new events. */
  readonly query: boolean;
}

/** The latest attempt of an activity. */
export interface ActivityAttempt {
  readonly number: number;
  /** Its task was kept until `deliverQueuedActivities`. */
  readonly wasQueued: boolean;
  /** The worker's response, which has not been forwarded to the server. */
  deferredResponse?:
    | (Pick<GrpcCall, 'headers' | 'body'> & { readonly receivedAt: number; readonly failure: Failure | undefined })
    | undefined;
  /** The failure of this attempt or of an earlier one. */
  lastFailure?: Failure | undefined;
}

export interface TaskInterceptorHooks {
  getActiveHost(): WorkerHost;
  /** Whether to keep a new activity task until `deliverQueuedActivities`. */
  shouldQueueActivity(): boolean;
  isTrackedRun(runId: string): boolean;
  /** May mutate `commands`. */
  onCommands(runId: string, commands: ServerCommand[]): void;
  onTaskFailed(task: WorkflowTask, message: string): void;
  /** A client has started a workflow: in a step, an activity or a Nexus operation. */
  onStarted(workflowId: string, runId: string): void;
  /** Replacements for local directories in failure messages. */
  readonly pathReplacements: ReadonlyMap<string, string>;
}

const MESSAGE_METHODS =
  /^(Signal|SignalWithStart|Update|RequestCancel|Terminate)WorkflowExecution$|^(QueryWorkflow|ExecuteMultiOperation)$/;
const toHex = (token: Uint8Array): string => Buffer.from(token).toString('hex');

/** The tasks and calls of one run of a scenario. It defers them, so that the driver decides their order. */
export class TaskInterceptor implements ProxyHandler {
  /** Workflow tasks that have not been delivered to a worker. */
  readonly pendingTasks = new Set<WorkflowTask>();
  /** Workflow tasks that a worker is executing, by token. */
  readonly runningTasks = new Map<string, WorkflowTask>();
  /** Each forwards one call of a function step, and resolves with the server's response. */
  readonly deferredCalls: (() => Promise<unknown>)[] = [];
  /** The token of the function step in progress. Calls with another token are rejected. */
  stepToken: string | undefined;
  /** Incremented on every task, response and call. */
  version = 0;
  /** Incremented on everything that can add an event to a history. An activity's task and deferred response can't. */
  historyVersion = 0;
  /** By run id, the complete history of a workflow task that was just polled. It can't grow until the task ends. */
  readonly polledEvents = new Map<string, HistoryEvent[]>();
  /** By `createActivityKey`. */
  readonly attemptsByKey = new Map<string, ActivityAttempt>();
  readonly #proxy: NamespaceProxy;
  readonly #hooks: TaskInterceptorHooks;
  readonly #queuedActivityTasks: PolledTask[] = [];
  readonly #attemptsByToken = new Map<string, ActivityAttempt>();
  /** The workflow ids of pending updates-with-start. The server returns their run ids only after a workflow task. */
  readonly #startingWorkflowIds = new Set<string>();
  #resolveChange: (() => void) | undefined;

  constructor(proxy: NamespaceProxy, hooks: TaskInterceptorHooks) {
    this.#proxy = proxy;
    this.#hooks = hooks;
  }

  notifyChange({ affectsHistory = true } = {}): void {
    if (affectsHistory) this.historyVersion++;
    this.version++;
    this.#resolveChange?.();
  }

  /** Resolves once `this.version` differs from `version`, or after `timeoutMs`. */
  async waitForChange(version: number, timeoutMs: number): Promise<void> {
    if (version !== this.version) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#resolveChange = resolve;
      timer = setTimeout(resolve, timeoutMs);
    });
    clearTimeout(timer);
  }

  deliverQueuedActivities(): void {
    for (const task of this.#queuedActivityTasks.splice(0)) this.#proxy.deliverTask(task, this.#hooks.getActiveHost());
  }

  dispatch(task: WorkflowTask): void {
    this.pendingTasks.delete(task);
    this.polledEvents.delete(task.runId);
    this.runningTasks.set(task.token, task);
    // Core reports only a task's first failure, and lets later attempts time out. In protobuf the last value wins.
    const firstAttempt = this.#proxy.api.encode('PollWorkflowTaskQueueResponse', { attempt: 1 });
    this.#proxy.deliverTask({ ...task, bytes: Buffer.concat([task.bytes, firstAttempt]) }, this.#hooks.getActiveHost());
  }

  async releaseResponse(attempt: ActivityAttempt): Promise<void> {
    const { deferredResponse } = attempt;
    attempt.deferredResponse = undefined;
    if (deferredResponse) await this.#proxy.api.forward(deferredResponse);
    this.historyVersion++;
  }

  onTask(task: PolledTask): void {
    const { api } = this.#proxy;
    if (task.kind === 'Workflow') {
      const response = api.decode('PollWorkflowTaskQueueResponse', task.bytes);
      if (!response.taskToken?.length) return;
      const metadata = {
        token: toHex(response.taskToken),
        startedEventId: toNumber(response.startedEventId),
        query: Boolean(response.query),
      };
      const { workflowId, runId } = response.workflowExecution as { workflowId: string; runId: string };
      if (this.#startingWorkflowIds.has(workflowId)) this.#hooks.onStarted(workflowId, runId);
      // A query task, a retry or a speculative task for an update can have events that are never stored.
      const isStored = !response.query && response.attempt === 1 && response.messages.length === 0;
      if (isStored && !response.nextPageToken?.length) this.polledEvents.set(runId, response.history?.events ?? []);
      this.pendingTasks.add({ ...task, ...metadata, runId });
    } else if (task.kind === 'Activity') {
      const response = api.decode('PollActivityTaskQueueResponse', task.bytes);
      const runId = response.workflowExecution?.runId ?? '';
      if (!this.#hooks.isTrackedRun(runId)) return;
      const key = createActivityKey(runId, response.activityId);
      const wasQueued = response.attempt === 1 && this.#hooks.shouldQueueActivity();
      const attempt = { number: response.attempt, wasQueued, lastFailure: this.attemptsByKey.get(key)?.lastFailure };
      this.attemptsByKey.set(key, attempt);
      this.#attemptsByToken.set(toHex(response.taskToken), attempt);
      if (wasQueued) this.#queuedActivityTasks.push(task);
      else this.#proxy.deliverTask(task, this.#hooks.getActiveHost());
    } else {
      this.#proxy.deliverTask(task, this.#hooks.getActiveHost());
    }
    this.notifyChange({ affectsHistory: task.kind !== 'Activity' });
  }

  async onCall(call: GrpcCall): Promise<GrpcReply> {
    const token = call.headers[STEP_HEADER];
    if (token !== undefined && token !== this.stepToken)
      return createErrorReply(GrpcStatus.FailedPrecondition, 'The step that made this call has ended.');
    if (token === undefined || !MESSAGE_METHODS.test(call.method)) return this.#handleCall(call);
    return new Promise((resolve) => {
      this.deferredCalls.push(() => this.#handleCall(call).then(resolve));
      this.notifyChange();
    });
  }

  async #handleCall(call: GrpcCall): Promise<GrpcReply> {
    const { api } = this.#proxy;
    const { method } = call;
    switch (method) {
      case 'RespondWorkflowTaskCompleted':
        return this.#completeTask(call);
      case 'RespondWorkflowTaskFailed': {
        const { taskToken, failure } = api.decode(`${method}Request`, call.body);
        const reply = await api.forward(call);
        this.#endTask(taskToken, failure?.message ?? '');
        return reply;
      }
      case 'RespondQueryTaskCompleted': {
        const { taskToken, errorMessage } = api.decode(`${method}Request`, call.body);
        this.#endTask(taskToken, /TMPRL1100/.test(errorMessage) ? errorMessage : undefined);
        return api.forward(call);
      }
      case 'RespondActivityTaskCompleted':
      case 'RespondActivityTaskCanceled':
      case 'RespondActivityTaskFailed': {
        const request = api.decode(`${method}Request`, call.body);
        const attempt = this.#attemptsByToken.get(toHex(request.taskToken));
        if (!attempt) return api.forward(call);
        const failure = ('failure' in request && request.failure) || undefined;
        // Before the workflow receives it, so that the history holds what the workflow saw.
        removeMachineDetails(failure, this.#hooks.pathReplacements);
        const body = failure ? api.encode(`${method}Request`, request) : call.body;
        attempt.deferredResponse = { headers: call.headers, body, failure, receivedAt: performance.now() };
        attempt.lastFailure = failure ?? attempt.lastFailure;
        this.notifyChange({ affectsHistory: false });
        return createOkReply();
      }
      case 'StartWorkflowExecution':
      case 'SignalWithStartWorkflowExecution': {
        const { workflowId } = api.decode(`${method}Request`, call.body);
        const reply = await api.forward(call);
        if (reply.status === GrpcStatus.Ok)
          this.#hooks.onStarted(workflowId, api.decode(`${method}Response`, reply.body).runId);
        this.notifyChange();
        return reply;
      }
      case 'ExecuteMultiOperation': {
        const start = api.decode(`${method}Request`, call.body).operations[0]?.startWorkflow;
        const workflowId = start?.workflowId ?? '';
        this.#startingWorkflowIds.add(workflowId);
        if (start?.taskQueue?.name) this.#proxy.startPolling('Workflow', start.taskQueue.name);
        return api.forward(call).finally(() => this.#startingWorkflowIds.delete(workflowId));
      }
      case 'RecordActivityTaskHeartbeat':
        return api.forward(call);
      default:
        return api.forward(call).finally(() => this.historyVersion++);
    }
  }

  async #completeTask(call: GrpcCall): Promise<GrpcReply> {
    const { api } = this.#proxy;
    const request = api.decode('RespondWorkflowTaskCompletedRequest', call.body);
    const task = this.runningTasks.get(toHex(request.taskToken));
    if (task) this.#hooks.onCommands(task.runId, request.commands);
    // A workflow may declare itself pinned, which the server accepts only from a versioned worker.
    request.versioningBehavior = 0;
    // Every task must come through the proxy's poll, with its full history. Core skips the events of a cached run.
    request.stickyAttributes = null;
    // The exception is the workflow task heartbeat of a long local activity.
    request.returnNewWorkflowTask = request.forceCreateNewWorkflowTask;
    for (const { scheduleActivityTaskCommandAttributes: activity } of request.commands) {
      if (activity) activity.requestEagerExecution = false;
      if (activity?.taskQueue?.name) this.#proxy.startPolling('Activity', activity.taskQueue.name);
    }

    const reply = await api.forward({ ...call, body: api.encode('RespondWorkflowTaskCompletedRequest', request) });
    const nextToken = api.decode('RespondWorkflowTaskCompletedResponse', reply.body).workflowTask?.taskToken;
    if (task && nextToken?.length) this.runningTasks.set(toHex(nextToken), { ...task, token: toHex(nextToken) });
    const rejectionMessage = reply.status === GrpcStatus.InvalidArgument ? getReplyMessage(reply) : undefined;
    // An event that arrives while the run is closing only makes the server schedule another task.
    this.#endTask(request.taskToken, rejectionMessage?.startsWith('UnhandledCommand') ? undefined : rejectionMessage);
    return reply;
  }

  #endTask(token: Uint8Array, failure: string | undefined): void {
    const task = this.runningTasks.get(toHex(token));
    if (!task) return;
    this.runningTasks.delete(task.token);
    if (failure !== undefined) this.#hooks.onTaskFailed(task, failure);
    this.notifyChange();
  }
}
