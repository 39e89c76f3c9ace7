import type { coresdk } from '@temporalio/proto';
import type { RecordedSteps } from './recorded-steps.js';
import type { ActivationRecord, Command } from './replay-trace.js';
import { createCancellationFields, isClosingStep, type Step } from './step.js';
import {
  normalizeActivityOptions,
  normalizeChildOptions,
  normalizeContinueAsNewOptions,
  normalizeDuration,
  normalizeNexusOptions,
} from './step-options.js';
import {
  extractFailureContents,
  extractMemoPayloads,
  extractSearchAttributePayloads,
  formatUpsertKeys,
  toPayloadList,
} from './step-payloads.js';

/** With this core flag, commands issued after a closing command are sent before it. Without it, they are dropped. */
const MOVE_TERMINAL_COMMANDS = 3;
const EMPTY_RECORD = {};

/** How a cancel command or a resolve job identifies a step: by kind and sequence number. */
type CommandHandle = `${'activity' | 'timer' | 'child' | 'signal' | 'nexus'} ${number | null | undefined}`;

type IssuedStepFields = Pick<Step, 'kind'> &
  Partial<Step> & { readonly handle?: CommandHandle; readonly abandons?: boolean };

/** A build's commands as the steps that core would send to the server. */
export function extractIssuedSteps(activations: readonly ActivationRecord[], recording: RecordedSteps): Step[] {
  const steps: Step[] = [];
  const pending = new Map<string, { step: Step; abandons: boolean }>();
  const dropped = new Set<Step>();
  const updates = new Map<string, { name: string; accepted: boolean }>();

  for (const { task, live, jobs, commands, stacks } of activations) {
    for (const job of jobs) {
      const handle = getResolvedHandle(job);
      if (handle) pending.delete(handle);
      if (job.doUpdate)
        updates.set(job.doUpdate.protocolInstanceId ?? '', { name: job.doUpdate.name ?? '', accepted: false });
    }

    let closingStep: Step | undefined;
    for (const command of commands) {
      let contents = parseCommand(command, recording) ?? parseUpdateResponse(command, updates);
      const cancelled = contents ? undefined : getCancelledHandle(command);
      const target = cancelled && pending.get(cancelled);
      if (cancelled && target) {
        pending.delete(cancelled);
        const { step } = target;
        // A cancelled local activity may have run, so it is kept, and its marker is optional.
        if (step.kind === 'local-activity') steps[steps.lastIndexOf(step)] = { ...step, live: true };
        else if (step.task === task) dropped.add(step);
        else if (step.kind === 'child' && !target.abandons)
          contents = { kind: 'cancel-workflow', id: step.id, options: { workflowId: step.id } };
        else if (step.kind !== 'signal' && !target.abandons) contents = createCancellationFields(step);
      }
      if (!contents) continue;

      const {
        kind,
        name = '',
        id = '',
        options = EMPTY_RECORD,
        payloads = EMPTY_RECORD,
        failure,
        unknown,
        retryPolicy,
        handle,
        abandons = false,
      } = contents;
      const step: Step = {
        kind,
        name,
        id,
        task,
        options,
        payloads,
        failure,
        unknown,
        retryPolicy,
        live,
        stack: stacks?.get(command),
      };
      if (handle) pending.set(handle, { step, abandons });
      if (isClosingStep(step)) {
        closingStep ??= step;
        if (!live && !((recording.coreFlags.get(MOVE_TERMINAL_COMMANDS) ?? Infinity) <= task)) break;
      } else steps.push(step);
    }
    if (closingStep) {
      steps.push(closingStep);
      break;
    }
  }
  return dropped.size > 0 ? steps.filter((step) => !dropped.has(step)) : steps;
}

function getResolvedHandle(job: coresdk.workflow_activation.IWorkflowActivationJob): CommandHandle | undefined {
  // This includes a local activity that backs off: its retry has a new sequence number.
  if (job.resolveActivity) return `activity ${job.resolveActivity.seq}`;
  if (job.fireTimer) return `timer ${job.fireTimer.seq}`;
  if (job.resolveChildWorkflowExecution) return `child ${job.resolveChildWorkflowExecution.seq}`;
  if (job.resolveChildWorkflowExecutionStart && !job.resolveChildWorkflowExecutionStart.succeeded)
    return `child ${job.resolveChildWorkflowExecutionStart.seq}`;
  if (job.resolveNexusOperation) return `nexus ${job.resolveNexusOperation.seq}`;
  if (job.resolveNexusOperationStart?.failed) return `nexus ${job.resolveNexusOperationStart.seq}`;
  return undefined;
}

export function getCancelledHandle(command: Command): CommandHandle | undefined {
  const activity = command.requestCancelActivity ?? command.requestCancelLocalActivity;
  if (activity) return `activity ${activity.seq}`;
  if (command.cancelTimer) return `timer ${command.cancelTimer.seq}`;
  if (command.cancelChildWorkflowExecution) return `child ${command.cancelChildWorkflowExecution.childWorkflowSeq}`;
  if (command.cancelSignalWorkflow) return `signal ${command.cancelSignalWorkflow.seq}`;
  if (command.requestCancelNexusOperation) return `nexus ${command.requestCancelNexusOperation.seq}`;
  return undefined;
}

function parseUpdateResponse(
  { updateResponse: fields }: Command,
  updates: Map<string, { name: string; accepted: boolean }>,
): IssuedStepFields | undefined {
  const id = fields?.protocolInstanceId ?? '';
  const update = updates.get(id);
  if (!fields || !update) return undefined;
  if (fields.accepted) {
    update.accepted = true;
    return { kind: 'update-accepted', name: update.name, id };
  }
  // An update that is rejected before it is accepted leaves no event.
  if (!update.accepted) return undefined;
  const outcome = fields.rejected
    ? extractFailureContents(fields.rejected)
    : { payloads: { result: toPayloadList(fields.completed) } };
  return { kind: 'update-completed', name: update.name, id, ...outcome };
}

// The enum value of ABANDON differs between activity, child workflow and Nexus cancellation types.
function parseCommand(
  command: Command,
  { runTimeoutMs, executionTimeoutMs }: RecordedSteps,
): IssuedStepFields | undefined {
  if (command.scheduleActivity) {
    const fields = command.scheduleActivity;
    const options = normalizeActivityOptions(fields, fields.taskQueue ?? '', runTimeoutMs);
    const payloads = { 'input[]': fields.arguments ?? [] };
    return {
      kind: 'activity',
      name: fields.activityType ?? '',
      id: fields.activityId ?? '',
      options,
      payloads,
      handle: `activity ${fields.seq}`,
      retryPolicy: fields.retryPolicy,
      abandons: fields.cancellationType === 2,
    };
  }
  if (command.startTimer) {
    const { seq, startToFireTimeout } = command.startTimer;
    return {
      kind: 'timer',
      id: String(seq),
      options: { duration: normalizeDuration(startToFireTimeout) },
      handle: `timer ${seq}`,
    };
  }
  if (command.scheduleLocalActivity) {
    const fields = command.scheduleLocalActivity;
    return {
      kind: 'local-activity',
      name: fields.activityType ?? '',
      id: String(fields.seq),
      payloads: { 'input[]': fields.arguments ?? [] },
      handle: `activity ${fields.seq}`,
    };
  }
  if (command.startChildWorkflowExecution) {
    const fields = command.startChildWorkflowExecution;
    const payloads = {
      'input[]': fields.input ?? [],
      ...extractMemoPayloads(fields.memo),
      ...extractSearchAttributePayloads(getIndexedFields(fields.searchAttributes)),
    };
    const options = normalizeChildOptions(fields, fields.taskQueue ?? '');
    return {
      kind: 'child',
      name: fields.workflowType ?? '',
      id: fields.workflowId ?? '',
      options,
      payloads,
      handle: `child ${fields.seq}`,
      retryPolicy: fields.retryPolicy,
      abandons: !fields.cancellationType,
    };
  }
  if (command.scheduleNexusOperation) {
    const fields = command.scheduleNexusOperation;
    // The worker rewrites the input of a system operation after it has left the workflow.
    const input =
      fields.endpoint === '__temporal_system'
        ? { unknown: ['input'] }
        : { payloads: { input: toPayloadList(fields.input) } };
    return {
      kind: 'nexus',
      name: `${fields.service}.${fields.operation}`,
      options: normalizeNexusOptions(fields, runTimeoutMs),
      ...input,
      handle: `nexus ${fields.seq}`,
      abandons: fields.cancellationType === 1,
    };
  }
  if (command.signalExternalWorkflowExecution) {
    const fields = command.signalExternalWorkflowExecution;
    const [name, id] = [fields.signalName ?? '', fields.workflowExecution?.workflowId ?? fields.childWorkflowId ?? ''];
    return {
      kind: 'signal',
      name,
      id,
      options: { signalName: name, workflowId: id },
      payloads: { 'input[]': fields.args ?? [] },
      handle: `signal ${fields.seq}`,
    };
  }
  if (command.requestCancelExternalWorkflowExecution) {
    const id = command.requestCancelExternalWorkflowExecution.workflowExecution?.workflowId ?? '';
    return { kind: 'cancel-workflow', id, options: { workflowId: id } };
  }
  if (command.setPatchMarker) {
    const id = command.setPatchMarker.patchId ?? '';
    return { kind: 'patch', name: id, id };
  }
  if (command.upsertWorkflowSearchAttributes) {
    const payloads = extractSearchAttributePayloads(
      getIndexedFields(command.upsertWorkflowSearchAttributes.searchAttributes),
    );
    return { kind: 'search-attributes', name: formatUpsertKeys(payloads), payloads };
  }
  if (command.modifyWorkflowProperties) {
    const payloads = extractMemoPayloads(command.modifyWorkflowProperties.upsertedMemo?.fields);
    return { kind: 'memo', name: formatUpsertKeys(payloads), payloads };
  }
  if (command.completeWorkflowExecution)
    return { kind: 'complete', payloads: { result: toPayloadList(command.completeWorkflowExecution.result) } };
  if (command.failWorkflowExecution)
    return { kind: 'fail', ...extractFailureContents(command.failWorkflowExecution.failure) };
  if (command.cancelWorkflowExecution) return { kind: 'cancelled' };
  if (command.continueAsNewWorkflowExecution) {
    const fields = command.continueAsNewWorkflowExecution;
    const name = fields.workflowType ?? '';
    const [memo, attributes] = [
      extractMemoPayloads(fields.memo),
      extractSearchAttributePayloads(getIndexedFields(fields.searchAttributes)),
    ];
    // Core copies the current run's memo and search attributes when the command has none.
    const unknown = [
      ...(formatUpsertKeys(memo) ? [] : ['memo']),
      ...(formatUpsertKeys(attributes) ? [] : ['searchAttributes']),
    ];
    const options = {
      workflowType: name,
      ...normalizeContinueAsNewOptions(fields, fields.taskQueue ?? '', { runTimeoutMs, executionTimeoutMs }),
    };
    return {
      kind: 'continue-as-new',
      name,
      options,
      payloads: { 'input[]': fields.arguments ?? [], ...memo, ...attributes },
      unknown,
    };
  }
  return undefined;
}

/** Older SDKs put the map directly in the command, without the `indexedFields` wrapper. */
export function getIndexedFields(
  attributes: object | null | undefined,
): Parameters<typeof extractSearchAttributePayloads>[0] {
  return (
    attributes &&
    (('indexedFields' in attributes ? attributes.indexedFields : attributes) as Parameters<
      typeof extractSearchAttributePayloads
    >[0])
  );
}
