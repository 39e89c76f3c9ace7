import fs from 'node:fs';
import { expect, test } from 'vitest';
import { findDivergence, pairSteps } from '../../../src/core/steps/alignment.js';
import { extractIssuedSteps } from '../../../src/core/steps/issued-steps.js';
import { extractRecordedSteps } from '../../../src/core/steps/recorded-steps.js';
import { renameStep } from '../../../src/core/steps/rename-step.js';
import { formatStepLabel } from '../../../src/core/steps/step.js';
import { parseHistories } from '../../../src/harness/history/read.js';
import { createActivity, createStep, createTimer, numberSteps } from '../findings/contexts.js';

const readHistory = (name) =>
  parseHistories(fs.readFileSync(new URL(`../../../fixtures/changes/histories/${name}.json`, import.meta.url)))[0];
const listRecordedLabels = (history) => extractRecordedSteps(history).steps.map(formatStepLabel);

test.each([
  ['timerInserted', ['activity reserve', 'activity charge', 'complete workflow']],
  ['updateRenamed', ['accept update add', 'answer update add', 'complete workflow']],
  ['gateRemoved', ['patch removed', 'activity notify', 'activity ship', 'complete workflow']],
  ['wasCancelled', ['timer 30d', 'cancel timer 30d', 'activity refund', 'end as cancelled']],
  ['memoUpsertRemoved', ['set memo stage', 'activity ship', 'complete workflow']],
])('the steps of the history %s', (name, labels) => {
  expect(listRecordedLabels(readHistory(name))).toEqual(labels);
});

test('renameStep changes one step of a copy', () => {
  const history = readHistory('timerInserted');
  const renamed = renameStep(history, extractRecordedSteps(history).steps[1], 'pay');
  expect(listRecordedLabels(renamed).slice(0, 2)).toEqual(['activity reserve', 'activity pay']);
  expect(listRecordedLabels(history)[1]).toBe('activity charge');
});

const TIMER = { startTimer: { seq: 1, startToFireTimeout: { seconds: 5 } } };
const CANCEL_TIMER = { cancelTimer: { seq: 1 } };
const CANCEL_ACTIVITY = { requestCancelActivity: { seq: 1 } };
const COMPLETE = { completeWorkflowExecution: {} };
const schedule = (fields) => ({ scheduleActivity: { seq: 1, activityType: 'ship', ...fields } });

/** `tasks` has the commands of each workflow task, or `{ jobs, commands }`. */
function issueSteps(tasks, recording) {
  const activations = tasks.map((task, index) => ({
    task: index + 1,
    jobs: [],
    ...(Array.isArray(task) ? { commands: task } : task),
  }));
  return extractIssuedSteps(activations, {
    coreFlags: new Map(),
    runTimeoutMs: 0,
    executionTimeoutMs: 0,
    ...recording,
  });
}

test.each([
  ['a timer cancelled in its own task', [[TIMER, CANCEL_TIMER]], []],
  ['a timer cancelled later', [[TIMER], [CANCEL_TIMER]], ['timer 5s', 'cancel timer 5s']],
  [
    'a timer cancelled after it fired',
    [[TIMER], { jobs: [{ fireTimer: { seq: 1 } }], commands: [CANCEL_TIMER] }],
    ['timer 5s'],
  ],
  ['a cancelled activity', [[schedule()], [CANCEL_ACTIVITY]], ['activity ship', 'cancel activity ship']],
  ['an abandoned activity', [[schedule({ cancellationType: 2 })], [CANCEL_ACTIVITY]], ['activity ship']],
  ['a command after the end', [[COMPLETE, TIMER]], ['complete workflow']],
  [
    'the same with core flag 3',
    [[COMPLETE, TIMER]],
    ['timer 5s', 'complete workflow'],
    { coreFlags: new Map([[3, 1]]) },
  ],
  [
    'an update that its validator rejects',
    [
      {
        jobs: [{ doUpdate: { protocolInstanceId: 'u', name: 'add' } }],
        commands: [{ updateResponse: { protocolInstanceId: 'u', rejected: {} } }],
      },
    ],
    [],
  ],
])('the steps for %s', (_, tasks, labels, recording) => {
  expect(issueSteps(tasks, recording).map(formatStepLabel)).toEqual(labels);
});

const YEAR_SECONDS = 365 * 86_400;

test.each([
  [
    { startTimer: { startToFireTimeout: { seconds: 200 * YEAR_SECONDS } } },
    {},
    { duration: 100 * YEAR_SECONDS * 1000 },
  ],
  [
    schedule({ startToCloseTimeout: { seconds: 60 }, heartbeatTimeout: { seconds: 120 } }),
    { runTimeoutMs: 30_000 },
    { scheduleToCloseTimeout: 30_000, startToCloseTimeout: 30_000, heartbeatTimeout: 30_000 },
  ],
  [schedule({ retryPolicy: { initialInterval: { seconds: 3 } } }), {}, { 'retry.maximumInterval': 300_000 }],
  [{ startChildWorkflowExecution: { workflowTaskTimeout: { seconds: 600 } } }, {}, { workflowTaskTimeout: 120_000 }],
  [
    { continueAsNewWorkflowExecution: { workflowTaskTimeout: { seconds: 60 } } },
    { runTimeoutMs: 30_000 },
    { workflowRunTimeout: 30_000, workflowTaskTimeout: 30_000 },
  ],
])("the server's limits apply to %j", (command, recording, options) => {
  expect(issueSteps([[command]], recording)[0].options).toMatchObject(options);
});

const [reserve, ship] = ['reserve', 'ship'].map((name) => createActivity(name));
const local = createStep('local-activity', 'lookup');
const deprecatedPatch = createStep('patch', 'p', { id: 'p', options: { deprecated: true } });

test.each([
  ['a different name', [reserve, ship], [reserve, reserve], 1],
  ['a different kind', [reserve], [createTimer(1)], 0],
  ['a different duration', [createTimer(1)], [createTimer(2)], 1],
  ['a local activity that is recorded later', [reserve, local], [local, reserve], 2],
  ['a deprecated patch with no call', [deprecatedPatch, ship], [ship], 1],
])('findDivergence with %s', (_, recorded, replayed, matchedCount) => {
  expect(findDivergence(numberSteps(recorded, true), numberSteps(replayed, false)).matched).toHaveLength(matchedCount);
});

test('pairSteps pairs by position within each kind', () => {
  const rows = pairSteps(
    numberSteps([reserve, createTimer(1)], true),
    numberSteps([createTimer(1), ship, ship], false),
  );
  expect(rows.map(({ recorded }) => recorded?.eventId)).toEqual([20, 10, undefined]);
});
