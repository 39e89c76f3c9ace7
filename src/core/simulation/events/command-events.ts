import type { Payload } from '../../history/history.js';
import { getIndexedFields } from '../../steps/issued-steps.js';
import type { Command } from '../../steps/replay-trace.js';
import type { EventLog } from './event-log.js';
import { createJsonPayload, createMarkerDetail } from './marker-details.js';

export type Closing = 'complete' | 'fail' | 'cancelled' | 'continue-as-new';

/** Core skips the upsert of `TemporalChangeVersion` when its value reaches this size. */
const MAX_SEARCH_ATTRIBUTE_BYTES = 2048;

export function toSearchAttributes(attributes: object | null | undefined): object {
  return { indexedFields: getIndexedFields(attributes) };
}

/** Adds the events of a command that needs no answer. `patchIds` are the run's markers so far. */
export function addUnansweredCommand(command: Command, log: EventLog, patchIds: Set<string>): void {
  if (command.setPatchMarker) {
    const { patchId, deprecated } = command.setPatchMarker;
    const details = { 'patch-data': createMarkerDetail({ id: patchId, deprecated: Boolean(deprecated) }) };
    log.addCommand('MarkerRecorded', { markerName: 'core_patch', details });
    const versions = createJsonPayload([...patchIds.add(patchId ?? '')].sort(), { type: 'KeywordList' });
    if (Number(versions.data?.length) < MAX_SEARCH_ATTRIBUTE_BYTES) {
      const searchAttributes = { indexedFields: { TemporalChangeVersion: versions } };
      log.addCommand('UpsertWorkflowSearchAttributes', { searchAttributes });
    }
  } else if (command.upsertWorkflowSearchAttributes) {
    const searchAttributes = toSearchAttributes(command.upsertWorkflowSearchAttributes.searchAttributes);
    log.addCommand('UpsertWorkflowSearchAttributes', { searchAttributes });
  } else if (command.modifyWorkflowProperties) {
    log.addCommand('WorkflowPropertiesModified', command.modifyWorkflowProperties);
  }
}

export function getClosing(command: Command): Closing | undefined {
  if (command.completeWorkflowExecution) return 'complete';
  if (command.failWorkflowExecution) return 'fail';
  if (command.cancelWorkflowExecution) return 'cancelled';
  return command.continueAsNewWorkflowExecution ? 'continue-as-new' : undefined;
}

function collectSearchAttributes({ events }: EventLog): object {
  const upserts = events.map(
    (event) => event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields,
  );
  return { indexedFields: Object.assign({}, ...upserts) };
}

export function addClosingCommand(command: Command, log: EventLog): void {
  const toPayloads = (payload: Payload | null | undefined): object => ({ payloads: payload ? [payload] : [] });
  if (command.completeWorkflowExecution) {
    log.addCommand('WorkflowExecutionCompleted', { result: toPayloads(command.completeWorkflowExecution.result) });
  } else if (command.failWorkflowExecution) {
    log.addCommand('WorkflowExecutionFailed', command.failWorkflowExecution);
  } else if (command.continueAsNewWorkflowExecution) {
    const next = command.continueAsNewWorkflowExecution;
    log.addCommand('WorkflowExecutionContinuedAsNew', () => ({
      ...next,
      workflowTaskTimeout:
        next.workflowTaskTimeout ?? log.events[0]?.workflowExecutionStartedEventAttributes?.workflowTaskTimeout,
      newExecutionRunId: '00000000-0000-4000-8000-ffffffffffff',
      workflowType: { name: next.workflowType },
      taskQueue: { name: next.taskQueue, kind: 1 },
      input: { payloads: next.arguments },
      header: { fields: next.headers },
      memo: { fields: next.memo },
      // Core passes on the run's own search attributes, unless the command has some.
      searchAttributes: next.searchAttributes
        ? toSearchAttributes(next.searchAttributes)
        : collectSearchAttributes(log),
    }));
  } else log.addCommand('WorkflowExecutionCanceled', {});
}
