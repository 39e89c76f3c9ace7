import { expect, test } from 'vitest';
import { suggestSetupFix } from '../../../src/core/findings/setup-problem.js';
import { detectUnreadablePayloads } from '../../../src/core/findings/unreadable-payloads.js';
import { getStepContext } from '../../../src/core/steps/serialization-context.js';

const AGENTS_PACKAGES = { '@temporalio/openai-agents': ['1.23.0'] };
const PUBLIC_PATH_ERROR = { message: 'Automatic publicPath is not supported in this browser' };
const GLOBAL_ERROR = { message: 'EventTarget is not defined', stack: 'at node_modules/@openai/agents-core/index.js' };

test('only a project with the agents plugin gets advice about it', () => {
  expect(suggestSetupFix(PUBLIC_PATH_ERROR, AGENTS_PACKAGES)).toContain('agentsWorkerOptions');
  expect(suggestSetupFix(GLOBAL_ERROR, AGENTS_PACKAGES)).toContain('agentsWorkerOptions');
  expect(suggestSetupFix(PUBLIC_PATH_ERROR, {})).toMatch(/^(?!.*agents).*asyncChunks/i);
  expect(suggestSetupFix(GLOBAL_ERROR, {})).toBeUndefined();
});

const REFERENCE = { encoding: 'json/protobuf', messageType: 'temporal.api.sdk.v1.ExternalStorageReference' };

test.each([
  [{ encoding: 'json/plain' }, '1', false, undefined],
  [{ encoding: 'json/plain' }, 'paid', false, 'unreadable-history'],
  [{ encoding: 'json/plain' }, 'paid', true, undefined],
  [{ encoding: 'binary/encrypted' }, '', false, 'missing-codec'],
  [{ encoding: 'binary/custom' }, '', true, undefined],
  [REFERENCE, '{}', true, 'missing-codec'],
])('a rejected replay that received %j %j, with own converter %s, gives %s', (metadata, data, hasConverter, kind) => {
  const entries = Object.entries(metadata).map(([key, value]) => [key, Buffer.from(value)]);
  const result = { metadata: Object.fromEntries(entries), data: Buffer.from(data) };
  const jobs = [{ resolveActivity: { result: { completed: { result } } } }];
  expect(detectUnreadablePayloads({ verdict: { type: 'rejected' }, activations: [{ jobs }] }, hasConverter)?.kind).toBe(
    kind,
  );
});

const NEXUS = { endpoint: 'payments', service: 'billing', operation: 'pay' };
const UPDATE_NEXUS = { ...NEXUS, operation: 'refund' };
const EVENTS = [
  { workflowExecutionStartedEventAttributes: { propagatedNexusSerializationContext: NEXUS } },
  {
    workflowExecutionUpdateAcceptedEventAttributes: {
      acceptedRequest: { propagatedNexusSerializationContext: UPDATE_NEXUS },
    },
  },
  { workflowExecutionUpdateCompletedEventAttributes: { acceptedEventId: 2 } },
  { workflowExecutionUpdateAcceptedEventAttributes: { acceptedRequest: {} } },
  { workflowExecutionUpdateCompletedEventAttributes: { acceptedEventId: 4 } },
  { startChildWorkflowExecutionInitiatedEventAttributes: { namespace: 'other' } },
];
const WORKFLOW = { type: 'workflow', namespace: 'shop', workflowId: 'order' };

test.each([
  [{ kind: 'complete' }, { type: 'nexus', ...NEXUS }],
  [{ kind: 'fail' }, { type: 'nexus', ...NEXUS }],
  [{ kind: 'continue-as-new' }, WORKFLOW],
  [
    { kind: 'update-completed', eventId: 3 },
    { type: 'nexus', ...UPDATE_NEXUS },
  ],
  [{ kind: 'update-completed', eventId: 5 }, WORKFLOW],
  [
    { kind: 'child', id: 'receipt', eventId: 6 },
    { type: 'workflow', namespace: 'other', workflowId: 'receipt' },
  ],
  [
    { kind: 'local-activity', id: '1' },
    { ...WORKFLOW, type: 'activity', activityId: '1', isLocal: true },
  ],
])('in a run that Nexus started, the codec context of %j is %j', (step, expected) => {
  expect(getStepContext(step, { namespace: 'shop', workflowId: 'order', events: EVENTS })).toEqual(expected);
});
