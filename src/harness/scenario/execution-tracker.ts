import { WORKER_IDENTITY } from '../../core/golden/machine-details.js';
import type { History, HistoryEvent } from '../../core/history/history.js';
import { toNumber } from '../../core/history/proto-values.js';
import { isRunOpen } from '../../core/history/replay-plan.js';
import type { LiveRun } from '../../core/scenario/execution-snapshot.js';
import type { NamespaceProxy } from '../proxy/namespace-proxy.js';

interface TrackedExecution {
  readonly workflowId: string;
  readonly runId: string;
  /** The label of the first run of its chain, and its position in that chain, from 1. */
  readonly chain: string;
  readonly chainPosition: number;
  history?: History;
}

const formatRunLabel = ({ chain, chainPosition }: TrackedExecution): string =>
  [chain, chainPosition > 1 && `run-${chainPosition}`].filter(Boolean).join('.');

/** The runs of a scenario: its own, their continuations and children, and those that clients started. */
export class ExecutionTracker {
  readonly #proxy: NamespaceProxy;
  readonly #executions = new Map<string, TrackedExecution>();
  #startedCount = 0;

  constructor(proxy: NamespaceProxy) {
    this.#proxy = proxy;
  }

  /** As of the last `refresh`, in an order that does not depend on timing. */
  get runs(): LiveRun[] {
    return [...this.#executions.values()]
      .flatMap((execution) =>
        execution.history ? { label: formatRunLabel(execution), history: execution.history } : [],
      )
      .sort((a, b) => a.label.localeCompare(b.label, 'en', { numeric: true }));
  }

  /** The latest run of the scenario's own workflow. */
  get mainHistory(): History | undefined {
    return [...this.#executions.values()].findLast(({ chain }) => chain === '')?.history;
  }

  getLabel(runId: string): string | undefined {
    const execution = this.#executions.get(runId);
    return execution && formatRunLabel(execution);
  }

  /** The first that a client starts is the scenario's own. */
  addStarted(workflowId: string, runId: string): void {
    if (this.#executions.has(runId)) return;
    const chain = this.#startedCount++ === 0 ? '' : `other-${this.#startedCount - 1}`;
    this.#executions.set(runId, { workflowId, runId, chain, chainPosition: 1 });
  }

  /** Fetches the history of each open run, unless it can take it out of `knownEvents`. */
  async refresh(knownEvents = new Map<string, HistoryEvent[]>()): Promise<void> {
    await Promise.all(
      [...this.#executions.values()]
        .filter(({ history }) => !history || isRunOpen(history))
        .map((execution) => {
          const events = knownEvents.get(execution.runId);
          knownEvents.delete(execution.runId);
          return this.#fetch(execution, events);
        }),
    );
  }

  /** Terminates every run that is open. */
  async terminate(): Promise<void> {
    const { api, namespace } = this.#proxy;
    // Children first, so that none is closed later by its parent close policy.
    for (const { history } of this.runs.toReversed()) {
      if (!isRunOpen(history)) continue;
      const request = { namespace, workflowExecution: { workflowId: history.workflowId }, identity: WORKER_IDENTITY };
      await api.tryCall('TerminateWorkflowExecution', { ...request, reason: 'The scenario has ended.' });
    }
  }

  async #fetch(execution: TrackedExecution, knownEvents?: HistoryEvent[]): Promise<void> {
    const { workflowId, runId } = execution;
    const events = knownEvents ?? (await this.#proxy.api.fetchEvents(this.#proxy.namespace, { workflowId, runId }));
    const start = events[0]?.workflowExecutionStartedEventAttributes;
    const [workflowType, taskQueue] = [start?.workflowType?.name ?? '', start?.taskQueue?.name ?? ''];
    execution.history = { events, workflowId, runId, workflowType, taskQueue, lossy: false };
    this.#proxy.startPolling('Workflow', taskQueue);

    const found: TrackedExecution[] = [];
    const initiated: number[] = [];
    for (const event of events) {
      if (event.startChildWorkflowExecutionInitiatedEventAttributes) initiated.push(toNumber(event.eventId));
      const child = event.childWorkflowExecutionStartedEventAttributes;
      if (child) {
        const name = `child-${initiated.indexOf(toNumber(child.initiatedEventId)) + 1}`;
        const { workflowId, runId } = child.workflowExecution as { workflowId: string; runId: string };
        found.push({
          workflowId,
          runId,
          chain: [formatRunLabel(execution), name].filter(Boolean).join('.'),
          chainPosition: 1,
        });
      }
      const next = (
        event.workflowExecutionContinuedAsNewEventAttributes ??
        event.workflowExecutionCompletedEventAttributes ??
        event.workflowExecutionFailedEventAttributes ??
        event.workflowExecutionTimedOutEventAttributes
      )?.newExecutionRunId;
      if (next)
        found.push({ workflowId, runId: next, chain: execution.chain, chainPosition: execution.chainPosition + 1 });
    }
    const added = found.filter((each) => !this.#executions.has(each.runId));
    for (const each of added) this.#executions.set(each.runId, each);
    await Promise.all(added.map((each) => this.#fetch(each)));
  }
}
