// Where a replayer and a live worker differ, a check must agree with the worker. Each test shows what the worker did.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from '@temporalio/worker';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startTestServer } from '../../dev-server.js';
import { createProject, runCliJson, writeFiles } from '../../project.js';
import { getResultsByName, saveHistories } from '../../recorder.js';

const WORKFLOWS = `import * as wf from '@temporalio/workflow';
const act = wf.proxyActivities<any>({ startToCloseTimeout: '1m' });
const local = wf.proxyLocalActivities<any>({ startToCloseTimeout: '1m' });
const recurse = (depth: number): number => (depth > 0 ? 1 + recurse(depth - 1) : 0);
const IS_FIXED = false;

export async function logsFunction() {
  wf.log.info('reserved', { order: { id: 1, total: () => 3 } });
}
export async function mutatesSinkArgument() {
  const attributes: any = { id: 1 };
  wf.proxySinks<any>().audit.record(attributes);
  attributes.result = Promise.resolve();
}
export async function awaitsTooOften() {
  for (let i = 0; i < 3e6; i++) await Promise.resolve(i);
}
export async function recursesDeeply() {
  await act.echo(recurse(25_000));
}
export async function catchesStackOverflow() {
  try { recurse(25_000); } catch { await wf.sleep(1); }
  await act.echo();
}
export async function awaitsOften() {
  for (let i = 0; IS_FIXED && i < 6000; i++) await Promise.resolve(i);
  if (wf.patched('audit')) await local.echo();
  await wf.sleep(1);
  await act.echo(IS_FIXED ? 'new' : 'old');
}
export async function stuckThenSignalled() {
  let approver: any;
  wf.setHandler(wf.defineSignal<[any]>('approve'), (value) => void (approver = value));
  await wf.sleep(1);
  if (!IS_FIXED) throw new Error('first bug');
  await wf.condition(() => approver !== undefined);
  await act.echo(approver.name.toUpperCase());
}
export async function failsRunByWorkerOption() {
  await wf.sleep(1);
  await act.echo((undefined as any).id);
}
wf.setWorkflowOptions({ failureExceptionTypes: [RangeError] }, failsRunByDefinition);
export async function failsRunByDefinition() {
  await wf.sleep(1);
  throw new RangeError('too large');
}
export async function failsRunOnPurpose() {
  await wf.sleep(1);
  throw wf.ApplicationFailure.nonRetryable('declined');
}
export async function upsertsUnknownAttribute() {
  wf.upsertSearchAttributes({ Unregistered: ['value'] });
  await wf.sleep('1 day');
}
`;
const OPTIONS = {
  workflowFailureErrorTypes: { failsRunByWorkerOption: ['TypeError'], failsRunOnPurpose: ['TypeError'] },
};

const directory = createProject({
  files: { 'workflows.ts': WORKFLOWS, 'options.mjs': `export default ${JSON.stringify(OPTIONS)};` },
});
const getLineNumber = (text) => WORKFLOWS.split('\n').findIndex((line) => line.includes(text)) + 1;
const findAttributes = (events, name) => events.find(({ attributes }) => attributes === name)?.[name];
const findTaskFailure = (events) => findAttributes(events, 'workflowTaskFailedEventAttributes');
const findRunFailure = (events) => findAttributes(events, 'workflowExecutionFailedEventAttributes');
const findRunResult = (events) => findAttributes(events, 'workflowExecutionCompletedEventAttributes');
let env;
/** The events that the live worker produced, and the check's result, by workflow type. */
const live = {};
let results;

async function waitForEvents(handle, predicate) {
  for (;;) {
    const { events } = await handle.fetchHistory();
    if (predicate(events)) return events;
    await sleep(100);
  }
}

const startRun = (type) =>
  env.client.workflow.start(type, { taskQueue: 'q', workflowId: type, workflowTaskTimeout: '2m' });

beforeAll(async () => {
  env = await startTestServer();
  const worker = await Worker.create({
    ...OPTIONS,
    connection: env.nativeConnection,
    taskQueue: 'q',
    workflowsPath: path.join(directory, 'workflows.ts'),
    activities: { echo: async (input) => input },
  });
  const types = [...WORKFLOWS.matchAll(/async function (\w+)/g)].map(([, type]) => type);
  const recordRun = async (type) => {
    const handle = await startRun(type);
    const hasOutcome = (events) => findTaskFailure(events) ?? findRunFailure(events) ?? findRunResult(events);
    live[type] = await waitForEvents(handle, hasOutcome);
    if (type === 'stuckThenSignalled') {
      await handle.signal('approve', {});
      live[type] = await waitForEvents(handle, (events) =>
        findAttributes(events, 'workflowExecutionSignaledEventAttributes'),
      );
    }
    if (findTaskFailure(live[type])) await handle.terminate();
  };
  // The worker shuts down during this run's first attempt, which blocks its thread for 5 s and would be retried.
  const slowRun = await worker.runUntil(async () => {
    await Promise.all(types.filter((type) => type !== 'awaitsTooOften').map(recordRun));
    const handle = await startRun('awaitsTooOften');
    await waitForEvents(handle, (events) => findAttributes(events, 'workflowTaskStartedEventAttributes'));
    await sleep(1000);
    return handle;
  });
  live.awaitsTooOften = await waitForEvents(slowRun, findTaskFailure);

  // A run that failed is checked as it was while its last task was pending.
  const removeLastTask = (events) =>
    events.slice(
      0,
      events.findLastIndex((event) => event.workflowTaskStartedEventAttributes),
    );
  const histories = Object.entries(live).map(([type, events]) => [
    type,
    { events: findRunFailure(events) ? removeLastTask(events) : events },
  ]);
  const pendingLocalActivity = { events: live.awaitsOften.slice(0, 2) };
  saveHistories(path.join(directory, 'histories'), { ...Object.fromEntries(histories), pendingLocalActivity });
  writeFiles(directory, { 'fixed.ts': WORKFLOWS.replace('IS_FIXED = false', 'IS_FIXED = true') });
  const args = ['histories', '--workflows', 'fixed.ts', '--worker-options', 'options.mjs', '--concurrency', '1'];
  results = getResultsByName((await runCliJson(directory, args)).report);
});
afterAll(() => env?.teardown());

test.each([
  ['logsFunction', 'wf.log.info'],
  ['mutatesSinkArgument', 'function mutatesSinkArgument'],
])('a sink argument that cannot be cloned fails the task: %s', (type, sourceText) => {
  const { message } = findTaskFailure(live[type]).failure;
  expect(message).toContain('could not be cloned');
  expect(results[type].findings).toMatchObject([
    {
      kind: 'task-failed',
      message: expect.stringContaining(message),
      fix: expect.stringContaining('plain data'),
      source: { line: getLineNumber(sourceText) },
    },
  ]);
});

test("a task that is only too slow with the worker's promise hook fails with TMPRL1101", () => {
  expect(findTaskFailure(live.awaitsTooOften).failure.message).toContain('TMPRL1101');
  expect(results.awaitsTooOften).toMatchObject({ status: 'failed', findings: [{ kind: 'never-yields' }] });
});

test.each(['recursesDeeply', 'catchesStackOverflow'])("recursion that fits a worker's stack passes: %s", (type) => {
  expect(findRunResult(live[type])).toBeDefined();
  expect(results[type]).toMatchObject({ status: 'pass', findings: [] });
});

test("a replay in the SDK's worker thread compares steps and locates them", () => {
  expect(findRunResult(live.awaitsOften)).toBeDefined();
  expect(results.awaitsOften.findings).toMatchObject([
    { kind: 'input-changed', source: { line: getLineNumber("IS_FIXED ? 'new'") } },
  ]);
  expect(results.pendingLocalActivity.status).toBe('unchecked');
});

test('a stuck task runs with the signals that arrived after it failed', () => {
  expect(findTaskFailure(live.stuckThenSignalled).failure.message).toBe('first bug');
  expect(results.stuckThenSignalled).toMatchObject({
    stuck: true,
    findings: [{ kind: 'task-failed', source: { line: getLineNumber('toUpperCase') } }],
  });
});

test.each([
  ['failsRunByWorkerOption', '(undefined as any).id'],
  ['failsRunByDefinition', 'throw new RangeError'],
])('a pending task whose error is configured to fail the run is a failure: %s', (type, sourceText) => {
  const { message } = findRunFailure(live[type]).failure;
  expect(results[type]).toMatchObject({
    status: 'failed',
    findings: [{ message: expect.stringContaining(message), source: { line: getLineNumber(sourceText) } }],
  });
  expect(results[type].findings[0].message).toContain('fails permanently');
});

test('a pending task that throws an ApplicationFailure passes', () => {
  expect(findRunFailure(live.failsRunOnPurpose).failure.message).toBe('declined');
  expect(results.failsRunOnPurpose).toMatchObject({ status: 'pass', findings: [] });
});

test('a task whose commands the server refuses gets a note', () => {
  const events = live.upsertsUnknownAttribute;
  expect(findTaskFailure(events).failure.message).toContain('Unregistered');
  const eventId = events.findIndex((event) => event.workflowTaskFailedEventAttributes) + 1;
  expect(results.upsertsUnknownAttribute).toMatchObject({ stuck: true, findings: [{ kind: 'task-refused', eventId }] });
});
