import type { coresdk } from '@temporalio/proto';
import type { Failure } from '../history/history.js';
import type { CommandEvent, EventLog } from './events/event-log.js';
import type { Job } from './operations/operation.js';

type UpdateRequest = coresdk.workflow_activation.IDoUpdate;

/** The updates of a simulated run. One that is rejected before it is accepted leaves no event. */
export class UpdateTracker {
  /** The updates that were rejected or that failed, by id. */
  readonly failures = new Map<string, { readonly name: string; readonly failure: Failure }>();
  /** The scheduled event of the current workflow task. */
  sequencingEventId = 0;
  readonly #log: EventLog;
  readonly #requests = new Map<string, UpdateRequest>();
  readonly #acceptedEvents = new Map<string, CommandEvent>();

  constructor(log: EventLog) {
    this.#log = log;
  }

  addRequest(request: UpdateRequest): void {
    this.#requests.set(request.protocolInstanceId ?? '', request);
  }

  isAccepted(id: string): boolean {
    return this.#acceptedEvents.has(id);
  }

  applyResponse({
    protocolInstanceId,
    accepted,
    rejected,
    completed,
  }: coresdk.workflow_commands.IUpdateResponse): void {
    const id = protocolInstanceId ?? '';
    const { name, input, meta } = this.#requests.get(id) ?? {};
    if (accepted) {
      const event = this.#log.addCommand('WorkflowExecutionUpdateAccepted', {
        protocolInstanceId,
        acceptedRequestMessageId: `${id}/request`,
        acceptedRequestSequencingEventId: this.sequencingEventId,
        acceptedRequest: { meta, input: { name, args: { payloads: input } } },
      });
      this.#acceptedEvents.set(id, event);
      return;
    }
    if (rejected) this.failures.set(id, { name: name ?? '', failure: rejected });
    const acceptedEvent = this.#acceptedEvents.get(id);
    if (!acceptedEvent) return;
    this.#log.addCommand('WorkflowExecutionUpdateCompleted', () => ({
      meta,
      acceptedEventId: acceptedEvent.eventId,
      outcome: rejected ? { failure: rejected } : { success: { payloads: [completed] } },
    }));
  }

  /** `job` as a replay has it: only accepted updates come again, and their validators do not run. */
  toReplayJob(job: Job): Job | undefined {
    if (!job.doUpdate) return job;
    const isAccepted = this.isAccepted(job.doUpdate.protocolInstanceId ?? '');
    return isAccepted ? { doUpdate: { ...job.doUpdate, runValidator: false } } : undefined;
  }
}
