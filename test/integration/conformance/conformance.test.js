// Executes generated runs on a real dev server with a default worker, and compares the two histories event by event.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Checker } from '../../../dist/harness/check/checker.js';
import { createSearchContext } from '../../../dist/harness/explore/continue-run.js';
import { ExplorableBuild } from '../../../dist/harness/explore/explorable-build.js';
import { parseHistories } from '../../../dist/harness/history/read.js';
import { loadProject, planBuilds } from '../../../dist/harness/project/project.js';
import { createProject, getFixturePath } from '../../project.js';
import { isReproducible, LiveRun } from './live-run.js';
import { startLiveServer } from './live-server.js';
import { getAttributes, getType, isTimed, normalizeHistory } from './normalize-history.js';

const SEED_COUNT = 500;
/** Random choices seldom lead a child to its timeout. */
const RARE_CHOICES = new Map([['ending:child:closing#1', 'times out']]);
const MAX_EVENT_COUNT = 45;
const CONCURRENCY = 8;
/** A run whose timer fired too early is repeated with the next value. */
const EVENT_TIMES_MS = [40, 400, 2000];
/** Set it after a change to the simulator, to also execute each outcome with every combination of arguments. */
const isExhaustive = Boolean(process.env.EXHAUSTIVE);

const directory = createProject({ from: getFixturePath('conformance') });
let server;
let checker;
let build;

beforeAll(async () => {
  const project = await loadProject({ cwd: directory, workflows: 'workflows.ts' });
  checker = await Checker.open(project, planBuilds(project, {}), { concurrency: 1 });
  server = await startLiveServer(path.join(directory, 'workflows.ts'));
  build = new ExplorableBuild(checker.builds[0], await checker.getPrimaryBundle(), 1);
});

afterAll(() => Promise.all([server?.close(), build?.close(), checker?.close()]));

function describeRun({ input, events }) {
  return `${input}: ${events.join(', ')}`;
}

/** The shortest runs that together have every feature: an event type, before or after a cancellation, for an argument. */
async function generateRuns(workflowType) {
  const exportedRuns = await Promise.all(
    Array.from({ length: SEED_COUNT * (isExhaustive ? 5 : 1) }, (_, randomSeed) => {
      const choices = { values: randomSeed % 4 === 0 ? RARE_CHOICES : new Map(), randomSeed, fillProbability: 0.6 };
      return build.pool.run('exportRun', createSearchContext(workflowType), choices, false);
    }),
  );
  const runs = exportedRuns
    .map((run) => ({ description: describeRun(run), input: run.input, events: parseHistories(run.history)[0].events }))
    .filter(({ events }) => events.length <= MAX_EVENT_COUNT && isReproducible(events))
    // Whether a local activity starts before its cancellation is a race.
    .filter(
      ({ description }) =>
        workflowType !== 'localActivity' || !/before it is sent.*work (?!is cancelled)/.test(description),
    );
  const seenFeatures = new Set();
  return runs
    .sort((a, b) => a.events.length - b.events.length)
    .filter(({ input, events }) => {
      const types = events.map((event) => {
        const { retryState, failure } = getAttributes(event);
        return [getType(event), retryState, failure?.timeoutFailureInfo?.timeoutType].join();
      });
      const cancelIndex = types.findIndex((type) =>
        /(Task|Operation)CancelRequested|^RequestCancel|TimerCanceled/.test(type),
      );
      const cancellationType = /[A-Z_]{7,}/.exec(input)?.[0];
      const features = types.map((type, index) => {
        const isCancelled = cancelIndex >= 0 && index >= cancelIndex;
        if (isExhaustive) return `${input} ${isCancelled} ${types[index - 1]} ${type}`;
        return `${type} ${isCancelled || input.includes('before it is sent') ? [cancellationType, isCancelled] : ''}`;
      });
      const isNew = features.some((feature) => !seenFeatures.has(feature));
      for (const feature of features) seenFeatures.add(feature);
      return isNew;
    });
}

async function executeRun({ description, events }, workflowType) {
  const generated = { description, history: normalizeHistory(events, `${workflowType}-1`) };
  let live;
  for (const eventTimeMs of events.some(isTimed) ? EVENT_TIMES_MS : EVENT_TIMES_MS.slice(-1)) {
    const run = new LiveRun(server, events, eventTimeMs);
    const { events: liveEvents, ...failure } = await run.execute();
    live = { description, history: normalizeHistory(liveEvents, run.workflowId), ...failure };
    if (isDeepStrictEqual(live, generated)) break;
  }
  return { generated, live };
}

test.for([
  [
    'activity',
    ['Scheduled', 'Completed', 'Failed', 'TimedOut', 'CancelRequested', 'Canceled'].map(
      (name) => `ActivityTask${name}`,
    ),
  ],
  ['localActivity', ['MarkerRecorded']],
  ['timer', ['TimerStarted', 'TimerFired', 'TimerCanceled']],
  [
    'child',
    [
      ...['Started', 'Completed', 'Failed', 'TimedOut', 'Canceled', 'Terminated'].map(
        (name) => `ChildWorkflowExecution${name}`,
      ),
      ...[
        'StartChildWorkflowExecutionFailed',
        'RequestCancelExternalWorkflowExecutionInitiated',
        'ExternalWorkflowExecutionSignaled',
      ],
    ],
  ],
  [
    'externalWorkflow',
    [
      ...['ExternalWorkflowExecutionSignaled', 'SignalExternalWorkflowExecutionFailed'],
      ...['ExternalWorkflowExecutionCancelRequested', 'RequestCancelExternalWorkflowExecutionFailed'],
    ],
  ],
  [
    'nexusOperation',
    ['Started', 'Completed', 'Failed', 'TimedOut', 'CancelRequested', 'CancelRequestCompleted', 'Canceled'].map(
      (name) => `NexusOperation${name}`,
    ),
  ],
  ['messages', ['Signaled', 'UpdateAccepted', 'UpdateCompleted'].map((name) => `WorkflowExecution${name}`)],
  [
    'closing',
    [
      ...['Completed', 'Failed', 'Canceled', 'ContinuedAsNew'].map((name) => `WorkflowExecution${name}`),
      ...['MarkerRecorded', 'UpsertWorkflowSearchAttributes', 'WorkflowPropertiesModified'],
    ],
  ],
])(
  'generated runs of %s have the history that a real server and worker produce',
  { timeout: 600_000 },
  async ([workflowType, expectedTypes]) => {
    const runs = await generateRuns(workflowType);
    expect(runs.flatMap(({ events }) => events.map(getType))).toEqual(expect.arrayContaining(expectedTypes));
    const queue = runs.values();
    const executeQueuedRuns = async () => {
      for (const run of queue) {
        const { generated, live } = await executeRun(run, workflowType);
        expect.soft(generated, generated.description).toEqual(live);
      }
    };
    await Promise.all(Array.from({ length: CONCURRENCY }, executeQueuedRuns));
  },
);
