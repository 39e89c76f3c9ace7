import { randomUUID } from 'node:crypto';
import { ReplayCheckError } from '../../core/error.js';
import type { HistoryEvent } from '../../core/history/history.js';
import { decodePayloadValue } from '../../core/history/payload.js';
import { decodeMessage } from '../history/binary-formats.js';
import { HISTORY_TYPE } from '../history/schema.js';
import { fetchHistoryPages } from '../server/fetch.js';
import type { FleetConnection } from './fleet-connection.js';
import { COORDINATOR_WORKFLOW_TYPE, type CoordinatorInput } from './protocol.js';

const USE_EXISTING = 2;
/** Open runs keep changing, so the analyses of a check that has been idle for longer are not reused. */
const STALE_AFTER_MS = 3_600_000;
/** Removes the coordinator of a check that is never resumed. */
const RUN_TIMEOUT_S = 86_400;

/** The client of one coordinator workflow, across its continue-as-new chain. */
export class CoordinatorClient {
  readonly #fleet: FleetConnection;
  readonly #workflowId: string;

  constructor(fleet: FleetConnection, workflowId: string) {
    this.#fleet = fleet;
    this.#workflowId = workflowId;
  }

  /** Starts the workflow, unless it is already running. */
  async startOrResume(assignment: CoordinatorInput): Promise<{ firstRunId: string; resumed: boolean }> {
    const { namespace } = this.#fleet;
    const workflowId = this.#workflowId;
    const request = {
      namespace,
      workflowId,
      requestId: randomUUID(),
      workflowType: { name: COORDINATOR_WORKFLOW_TYPE },
      taskQueue: { name: workflowId },
      input: {
        payloads: [
          { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON.stringify(assignment)) },
        ],
      },
      workflowRunTimeout: { seconds: RUN_TIMEOUT_S as never },
      workflowIdConflictPolicy: USE_EXISTING,
    };
    const { runId, started } = await this.#fleet.call((service) => service.startWorkflowExecution(request));
    if (started) return { firstRunId: runId, resumed: false };

    const latestEventRequest = { namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
    const newest = await this.#fleet.call((service) => service.getWorkflowExecutionHistoryReverse(latestEventRequest));
    if (Date.now() - Number(newest.history?.events?.[0]?.eventTime?.seconds) * 1000 > STALE_AFTER_MS) {
      await this.terminate('The check was idle for too long to be resumed.');
      return this.startOrResume(assignment);
    }
    const { workflowExecutionInfo } = await this.#fleet.call((service) =>
      service.describeWorkflowExecution(latestEventRequest),
    );
    return { firstRunId: workflowExecutionInfo?.firstRunId || runId, resumed: true };
  }

  /** The result of each activity, from the first run on and as each completes, until the workflow completes. */
  async *streamResults(firstRunId: string): AsyncGenerator<unknown> {
    const { server, namespace } = this.#fleet;
    for (let runId: string | null | undefined = firstRunId; runId;) {
      let last: HistoryEvent | undefined;
      for await (const bytes of fetchHistoryPages(server, namespace, { workflowId: this.#workflowId, runId }, true)) {
        for (last of bytes ? decodeMessage<{ events: HistoryEvent[] }>(HISTORY_TYPE, bytes).events : []) {
          const completed = last.activityTaskCompletedEventAttributes;
          if (completed) yield decodePayloadValue(completed.result?.payloads?.[0]);
        }
      }
      if (last?.workflowExecutionCompletedEventAttributes) return;
      runId = last?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
    }
    throw new ReplayCheckError(
      'fleet-stopped',
      `The workflow ${this.#workflowId} in ${namespace} was terminated or deleted.`,
      {
        next: 'Run the check again.',
      },
    );
  }

  /** Stops the workflow of a check that needs no more results. */
  async terminate(reason: string): Promise<void> {
    const request = { namespace: this.#fleet.namespace, workflowExecution: { workflowId: this.#workflowId }, reason };
    // If this fails, the workflow has already completed or will time out.
    await this.#fleet.call((service) => service.terminateWorkflowExecution(request)).catch(() => {});
  }
}
