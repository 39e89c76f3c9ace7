// The simulator with scripted commands in place of the SDK's sandbox.
import { describe, expect, test } from 'vitest';
import { EventType } from '../../../src/core/history/event-type.js';
import { ChoiceSource } from '../../../src/core/simulation/choices.js';
import { DeclarationIndex } from '../../../src/core/simulation/declarations.js';
import { createJsonPayload } from '../../../src/core/simulation/events/marker-details.js';
import { RunDriver } from '../../../src/core/simulation/run-driver.js';
import { RunValues } from '../../../src/core/simulation/run-values.js';
import { createBuildInterface, createChoices, NO_HINTS } from './schema-builders.js';

const EVENT_NAMES = new Map(Object.entries(EventType).map(([name, value]) => [value, name]));
const COMPLETE = { completeWorkflowExecution: {} };
const converter = {
  toPayload: createJsonPayload,
  fromPayload: ({ data }) => JSON.parse(new TextDecoder().decode(data)),
};
const createActivity = (options = {}) => ({
  scheduleActivity: { seq: 1, activityId: '1', activityType: 'ship', startToCloseTimeout: { seconds: 60 }, ...options },
});
const createTimer = (seq, seconds) => ({ startTimer: { seq, startToFireTimeout: { seconds } } });

/** Runs a workflow that answers its nth activation with `script[n]`, and any later one with no command. */
async function simulateRun(script, values = {}, { signal = [], update = [] } = {}) {
  const choices = new ChoiceSource(createChoices(values));
  const declarations = new DeclarationIndex(createBuildInterface(), 'order', new Set());
  const jobNames = [];
  const toHandlers = (names) => new Map(names.map((name) => [name, 0]));
  const instance = {
    async activate({ jobs }) {
      jobNames.push(jobs.map((job) => Object.keys(job)[0]));
      return { successful: { commands: script[jobNames.length - 1] ?? [] } };
    },
    getHandlers: () => ({ signal: toHandlers(signal), update: toHandlers(update), query: new Map() }),
    listBufferedSignals: () => [],
  };
  const driver = new RunDriver({
    workflowType: 'order',
    namespace: 'default',
    taskQueue: 'orders',
    sdkVersion: '1.28.0',
    coreFlags: [1],
    parameterCount: 0,
    knownSignals: [],
    values: new RunValues({ choices, declarations, hints: NO_HINTS, converter, marksUntyped: false }),
    choices,
    converter,
    instance,
  });
  await driver.startRun();
  await driver.advanceRun(driver.drawEventLimit());
  const { events } = driver.run.log;
  expect(events.map(({ eventId }) => eventId)).toEqual(events.map((_, index) => index + 1));
  const allEventNames = events.map(({ eventType }) => EVENT_NAMES.get(eventType));
  return {
    run: driver.run,
    events,
    jobNames,
    taskCount: allEventNames.filter((name) => name === 'WorkflowTaskCompleted').length,
    eventNames: allEventNames.slice(1).filter((name) => !name.startsWith('WorkflowTask')),
    getLabels: (key) => choices.draws.find((draw) => draw.key === key)?.labels,
  };
}

describe('an activity', () => {
  const OUTCOME_KEY = 'outcome:activity:ship#1';

  test.each([
    ['completes', 'ActivityTaskCompleted'],
    ['fails', 'ActivityTaskFailed'],
    ['times out', 'ActivityTaskTimedOut'],
  ])('%s', async (outcome, eventName) => {
    const script = [[createActivity({ retryPolicy: { maximumAttempts: 3 } })], [COMPLETE]];
    const { eventNames } = await simulateRun(script, { [OUTCOME_KEY]: outcome });
    expect(eventNames).toEqual([
      'ActivityTaskScheduled',
      'ActivityTaskStarted',
      eventName,
      'WorkflowExecutionCompleted',
    ]);
  });

  test('with unlimited retries ends by no start-to-close timeout and no retryable failure', async () => {
    const values = { [OUTCOME_KEY]: 'fails', 'failure:activity:ship#1.nonRetryable': 'false' };
    const { events, getLabels } = await simulateRun([[createActivity()], [COMPLETE]], values);
    expect(getLabels(OUTCOME_KEY)).toEqual(['completes', 'fails']);
    const { failure } = events.find(
      (event) => event.activityTaskFailedEventAttributes,
    ).activityTaskFailedEventAttributes;
    expect(failure.applicationFailureInfo.nonRetryable).toBe(true);
  });

  test.each([
    ['can lose a race to a much longer timer, since it retries', {}, true],
    [
      'ends before a timer that is longer than its schedule-to-close timeout',
      { scheduleToCloseTimeout: { seconds: 120 } },
      false,
    ],
  ])('%s', async (_, options, canTimerWin) => {
    const { getLabels } = await simulateRun([[createActivity(options), createTimer(1, 86_400)], [COMPLETE]]);
    expect(getLabels('next:start').includes('timer#1')).toBe(canTimerWin);
  });

  test('that is cancelled in the task that schedules it leaves no event', async () => {
    const { eventNames, jobNames } = await simulateRun([
      [createActivity(), { requestCancelActivity: { seq: 1 } }],
      [COMPLETE],
    ]);
    expect([eventNames, jobNames.at(-1)]).toEqual([['WorkflowExecutionCompleted'], ['resolveActivity']]);
  });
});

test('timers fire in the order of their times, and move the clock', async () => {
  const { events } = await simulateRun([[createTimer(1, 3600), createTimer(2, 60)]]);
  const getOffset = ({ eventTime }) => eventTime.seconds - events[0].eventTime.seconds;
  const firings = events.filter((event) => event.timerFiredEventAttributes);
  expect(firings.map((event) => [event.timerFiredEventAttributes.timerId, getOffset(event)])).toEqual([
    ['2', 60],
    ['1', 3600],
  ]);
});

test('a local activity ends within its workflow task, as a marker', async () => {
  const script = [[{ scheduleLocalActivity: { seq: 1, activityId: '1', activityType: 'lookUp' } }], [COMPLETE]];
  expect(await simulateRun(script)).toMatchObject({
    eventNames: ['MarkerRecorded', 'WorkflowExecutionCompleted'],
    taskCount: 1,
  });
});

test('a child workflow starts in one task and ends in another', async () => {
  const script = [
    [{ startChildWorkflowExecution: { seq: 1, workflowId: 'a', workflowType: 'delivery' } }],
    [],
    [COMPLETE],
  ];
  const { eventNames, taskCount } = await simulateRun(script, { 'ending:child:delivery#1': 'is terminated' });
  expect([eventNames.slice(1, 3), taskCount]).toEqual([
    ['ChildWorkflowExecutionStarted', 'ChildWorkflowExecutionTerminated'],
    3,
  ]);
});

test('a signal that shares a task with a result is delivered first', async () => {
  const values = { 'with:activity:ship#1': 'signal:approve' };
  const { jobNames, taskCount } = await simulateRun([[createActivity()], [COMPLETE]], values, { signal: ['approve'] });
  expect([jobNames[1], taskCount]).toEqual([['signalWorkflow', 'resolveActivity'], 2]);
});

test.each([
  ['rejected by its validator leaves no event', [{ rejected: { message: 'negative' } }], [], 1],
  [
    'accepted has two events',
    [{ accepted: {} }, { completed: createJsonPayload(1) }],
    ['WorkflowExecutionUpdateAccepted', 'WorkflowExecutionUpdateCompleted'],
    2,
  ],
])('an update that is %s', async (_, responses, eventNames, taskCount) => {
  const commands = responses.map((response) => ({
    updateResponse: { protocolInstanceId: 'update:pay#1', ...response },
  }));
  const result = await simulateRun([[], commands], { eventLimit: 1 }, { update: ['pay'] });
  expect(result).toMatchObject({ eventNames, taskCount });
  expect(result.run.replayActivations).toHaveLength(taskCount);
});

test('a patch has a marker and a search attribute, and a replay is told of it before the task runs', async () => {
  const { eventNames, run } = await simulateRun([[{ setPatchMarker: { patchId: 'audit' } }, COMPLETE]]);
  expect(eventNames).toEqual(['MarkerRecorded', 'UpsertWorkflowSearchAttributes', 'WorkflowExecutionCompleted']);
  expect(run.replayActivations[0].jobs[1]).toEqual({ notifyHasPatch: { patchId: 'audit' } });
});

test('a run that never closes stops at its event limit', async () => {
  const { eventNames, run } = await simulateRun([], { eventLimit: 5 }, { signal: ['poke'] });
  expect([eventNames, run.isRunning]).toEqual([Array(5).fill('WorkflowExecutionSignaled'), true]);
});
