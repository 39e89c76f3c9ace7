import { expect, test } from 'vitest';
import { listPayloadBatches } from '../../../src/harness/scrub/payload-batches.js';

const createPayload = (value) => ({
  metadata: { encoding: Buffer.from('json/plain') },
  data: Buffer.from(JSON.stringify(value)),
});
const createPayloads = (value) => ({ payloads: [createPayload(value)] });

test('each payload gets the context in which the SDK encodes it', () => {
  const [caller, callee, updater] = ['caller', 'callee', 'updater'].map((operation) => ({
    endpoint: 'e',
    service: 's',
    operation,
  }));
  const meta = { updateId: 'u' };
  const events = Object.entries({
    workflowExecutionStarted: {
      workflowId: 'w',
      input: createPayloads('input'),
      lastCompletionResult: createPayloads('lastResult'),
      propagatedNexusSerializationContext: caller,
    },
    activityTaskScheduled: { activityId: '1', input: createPayloads('activityInput') },
    activityTaskCompleted: { scheduledEventId: 2, result: createPayloads('activityResult') },
    nexusOperationScheduled: { ...callee, input: createPayload('nexusInput') },
    nexusOperationCompleted: { scheduledEventId: 4, result: createPayload('nexusResult') },
    markerRecorded: { details: { data: createPayloads({ activity_id: '2' }), result: createPayloads('localResult') } },
    childWorkflowExecutionCompleted: {
      namespace: 'other',
      workflowExecution: { workflowId: 'c' },
      result: createPayloads('childResult'),
    },
    workflowExecutionUpdateAccepted: {
      acceptedRequest: {
        meta,
        input: { args: createPayloads('updateInput') },
        propagatedNexusSerializationContext: updater,
      },
    },
    workflowExecutionUpdateCompleted: { meta, outcome: { success: createPayloads('updateResult') } },
    workflowExecutionCompleted: { result: createPayloads('result') },
  }).map(([name, attributes]) => ({ [`${name}EventAttributes`]: attributes }));

  const contexts = listPayloadBatches({ events, workflowId: 'w' }, 'n').flatMap(({ payloads, context }) =>
    payloads.map(({ data }) => [JSON.parse(data), context]),
  );
  const workflow = { type: 'workflow', namespace: 'n', workflowId: 'w' };
  const activity = { ...workflow, type: 'activity', activityId: '1', isLocal: false };
  expect(Object.fromEntries(contexts)).toEqual({
    input: workflow,
    lastResult: { type: 'nexus', ...caller },
    activityInput: activity,
    activityResult: activity,
    nexusInput: { type: 'nexus', ...callee },
    nexusResult: { type: 'nexus', ...callee },
    localResult: { ...activity, activityId: '2', isLocal: true },
    childResult: { type: 'workflow', namespace: 'other', workflowId: 'c' },
    updateInput: workflow,
    updateResult: { type: 'nexus', ...updater },
    result: { type: 'nexus', ...caller },
  });
});
