// Runs begin on a live worker of the baseline. The check's findings are then confirmed on a live worker of the build.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultPayloadConverter } from '@temporalio/common';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startTestServer } from '../../dev-server.js';
import { createProject, getFixturePath, runCliJson, writeFiles } from '../../project.js';

const EXPECTED_KINDS = {
  taskThrows: 'continuation-fails',
  queryThrows: 'continuation-fails',
  inputInvalid: 'step-input-invalid',
  neverFinishes: 'never-finishes',
  callRepeated: 'call-repeated',
  callSkipped: 'call-skipped',
  handlerMissing: 'handler-missing',
  queryChanged: 'query-changed',
  activityMissing: 'activity-missing',
  activityInputOutdated: 'activity-input-outdated',
  gateReadOnce: undefined,
};
const TYPES = Object.keys(EXPECTED_KINDS);
const PENDING_TYPES = ['activityMissing', 'activityInputOutdated'];
const SECRET = 'order-4711-secret';
const BUILD = ['--workflows', 'workflows.ts', '--worker-options', 'worker-options.ts'];

const root = createProject({ from: getFixturePath('continuation') });
const cwd = path.join(root, 'after');
let server;

const getHandle = (type) => server.client.workflow.getHandle(type);
const fetchEvents = async (type) => (await getHandle(type).fetchHistory()).events;
const listScheduled = async (type) =>
  (await fetchEvents(type)).flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
const listFirstKinds = (entries) =>
  Object.fromEntries(entries.map(({ workflowType, findings }) => [workflowType, findings[0]?.kind]));

async function waitUntil(type, predicate) {
  while (!predicate(await fetchEvents(type))) await sleep(100);
}

async function createWorker(side, options = {}) {
  const activities = { ...(await import(getFixturePath('continuation', side, 'activities.ts'))) };
  const workflowsPath = path.join(root, side, 'workflows.ts');
  return Worker.create({
    connection: server.nativeConnection,
    taskQueue: 'orders',
    workflowsPath,
    activities,
    ...options,
  });
}

beforeAll(async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });
  server = await startTestServer();
  const startRuns = (types) =>
    Promise.all(
      types.map((type) =>
        server.client.workflow.start(type, { workflowId: type, taskQueue: 'orders', args: [SECRET] }),
      ),
    );
  const waitingTypes = TYPES.filter((type) => !PENDING_TYPES.includes(type));
  // With no cache, no task waits in the sticky queue of a worker that has gone.
  await (await createWorker('before', { maxCachedWorkflows: 0 })).runUntil(async () => {
    await startRuns(waitingTypes);
    for (const type of waitingTypes)
      await waitUntil(type, (events) => events.at(-1).workflowTaskCompletedEventAttributes);
  });
  await (await createWorker('before', { maxCachedWorkflows: 0, activities: undefined })).runUntil(async () => {
    await startRuns(PENDING_TYPES);
    for (const type of PENDING_TYPES)
      await waitUntil(type, (events) => events.at(-1).activityTaskScheduledEventAttributes);
  });
  for (const type of TYPES)
    writeFiles(root, { [`histories/${type}.json`]: historyToJSON(await getHandle(type).fetchHistory()) });
});
afterAll(() => server?.teardown());

describe('a check with a baseline', () => {
  test('finds each fault in the open histories, and again in generated runs', async () => {
    writeFiles(cwd, { 'small.config.mjs': 'export default { explore: { runs: 200 } };' });
    const { exitCode, report } = await runCliJson(cwd, [
      '../histories',
      ...BUILD,
      '--against',
      '../before',
      '--config',
      'small.config.mjs',
    ]);
    const results = report.results.filter(({ build }) => build === 'current');
    expect(listFirstKinds(results)).toEqual(EXPECTED_KINDS);
    const findMessage = (type) => results.find(({ workflowType }) => workflowType === type).findings[0].message;
    expect(findMessage('taskThrows')).toMatch(
      /^After signal approve: the workflow task throws TypeError.*recorded result of findCustomer/,
    );
    expect(findMessage('callRepeated')).toContain('began before patch "reserve-late"');

    const typesByExit = Object.groupBy(report.exploration.workflows, ({ exit }) => exit);
    expect(typesByExit[0].map(({ workflowType, status }) => [workflowType, status])).toEqual([
      ['gateReadOnce', 'pass'],
      ['queryChanged', 'changed'],
    ]);
    expect([exitCode, typesByExit[1].length]).toEqual([1, TYPES.length - 2]);
  });

  test("shows no payload of a server's runs", async () => {
    const { report, stdout } = await runCliJson(cwd, [
      ...BUILD,
      '--against',
      '../before',
      '--address',
      server.address,
      '--no-explore',
    ]);
    expect(listFirstKinds(report.results.filter(({ build }) => build === 'current'))).toEqual(EXPECTED_KINDS);
    expect(stdout.toLowerCase()).not.toContain(SECRET);
  });
});

test('with no baseline, a check still finds the pending activities that the build can not execute', async () => {
  const { report } = await runCliJson(cwd, ['../histories', ...BUILD]);
  expect(listFirstKinds(report.results.filter(({ status }) => status !== 'pass'))).toEqual({
    activityMissing: 'activity-missing',
    activityInputOutdated: 'activity-input-outdated',
  });
});

test('a live worker of the build does what each finding says', async () => {
  const approve = (type) => getHandle(type).signal('approve');
  const listActivitiesAtEnd = async (type) => {
    await approve(type);
    await getHandle(type).result();
    return listScheduled(type);
  };
  const listNames = (scheduled) => scheduled.map(({ activityType }) => activityType.name);
  const getActivityError = (type) =>
    getHandle(type)
      .result()
      .catch((error) => error.cause.cause);

  await (await createWorker('after')).runUntil(async () => {
    await expect(getHandle('queryThrows').query('value')).rejects.toThrow("reading 'email'");
    await expect(getHandle('handlerMissing').query('value')).rejects.toThrow('did not register a handler');
    expect(await getHandle('queryChanged').query('value')).toBe(SECRET.toUpperCase());

    await approve('taskThrows');
    await waitUntil('taskThrows', (events) => events.some((event) => event.workflowTaskFailedEventAttributes));
    const { input } = (await listActivitiesAtEnd('inputInvalid')).at(-1);
    expect(input.payloads.map((payload) => defaultPayloadConverter.fromPayload(payload))).toEqual([SECRET, undefined]);
    expect(listNames(await listActivitiesAtEnd('callRepeated'))).toEqual(['reserve', 'reserve', 'ship']);
    expect(listNames(await listActivitiesAtEnd('callSkipped'))).toEqual(['ship']);
    expect(listNames(await listActivitiesAtEnd('gateReadOnce'))).toEqual(['reserve', 'ship']);

    await approve('neverFinishes');
    await waitUntil(
      'neverFinishes',
      (events) => events.length > 5 && events.at(-1).workflowTaskCompletedEventAttributes,
    );
    expect(await listScheduled('neverFinishes')).toEqual([]);
    expect((await getActivityError('activityMissing')).message).toContain('printLabel is not registered');
    expect((await getActivityError('activityInputOutdated')).type).toBe('TypeError');
  });
});
