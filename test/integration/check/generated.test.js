// Random workflows, with a live worker as the oracle. Set SEED and PROGRAMS to try others.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startTestServer } from '../../dev-server.js';
import { createProject, runCliJson, writeFiles } from '../../project.js';
import { getResultsByName, recordRuns, saveHistories } from '../../recorder.js';
import { generateModule, listStatements, MUTATIONS, samplePrograms } from './generated-programs.js';

const programs = await samplePrograms(
  Number(process.env.SEED ?? 1),
  Number(process.env.PROGRAMS ?? (process.env.EXHAUSTIVE ? 40 : 24)),
);
const directory = createProject({ files: { 'workflows.ts': generateModule(programs) } });
/** A task that has failed this often, each time with a new signal, counts as stuck. */
const STUCK_FAILURE_COUNT = 3;
/** The oracle holds for any history, so a run that a busy machine slows down is checked as far as it got. */
const MAX_ROUND_COUNT = 60;
const UPDATE_COUNT = 4;
const REQUEST_TIMEOUT_MS = 3000;
// Values of WorkflowTaskFailedCause.
const UNHANDLED_COMMAND = 1;
const WORKER_FAILURE = 14;
/** An unhandled command or update, a lost sticky queue, a forced close: the next attempt is expected to succeed. */
const TRANSIENT_CAUSES = [UNHANDLED_COMMAND, 31, 13, 17];
let env;
let histories;

const activities = {
  echo: async (...args) => args.at(-1),
  slow: () => sleep(1900),
  fail: async () => Promise.reject(ApplicationFailure.create({ message: 'no', details: [1] })),
  flaky: async () => (Context.current().info.attempt < 2 ? Promise.reject(new Error('again')) : 'ok'),
};

const isClosed = (events) => /^workflowExecution(Comp|Failed|Continued|Canceled|Term)/.test(events.at(-1).attributes);

/** The failed attempts of the task that is pending at the end of `events`. */
function listPendingFailures(events) {
  const lastCompletedIndex = events.findLastIndex((event) => event.workflowTaskCompletedEventAttributes);
  return events
    .slice(lastCompletedIndex + 1)
    .flatMap((event) => event.workflowTaskFailedEventAttributes ?? [])
    .filter(({ cause }) => !TRANSIENT_CAUSES.includes(cause));
}

const hasPendingTask = (events) =>
  !events.findLast(({ attributes }) => attributes.startsWith('workflowTask'))?.workflowTaskCompletedEventAttributes;

/** On a busy machine, any task can exceed the execution timeout. */
const isTimeout = (failure) => failure?.message.includes('TMPRL1101');

const isStuck = (events) =>
  listPendingFailures(events).filter(({ failure }) => !isTimeout(failure)).length >= STUCK_FAILURE_COUNT;

/** Resolves to `undefined` if `request` fails or times out, as it does while a run's task is failing. */
const tryRequest = (request) => env.client.withDeadline(Date.now() + REQUEST_TIMEOUT_MS, request).catch(() => {});

/** Signals, updates and queries a run until it reaches `ending` or is stuck. */
async function driveRun(handle, ending) {
  const updates = [];
  for (let round = 0; round < MAX_ROUND_COUNT; round++) {
    const { events } = await handle.fetchHistory();
    if (isClosed(events) || isStuck(events)) break;
    const isFailing = listPendingFailures(events).length > 0;
    const isIdle = !hasPendingTask(events);
    if (isIdle && (await tryRequest(() => handle.query('atEnd')))) {
      if (ending === 'waiting') break;
      await tryRequest(() => (ending === 'cancelled' ? handle.cancel() : handle.terminate()));
    }
    // A signal during each attempt of a closing task would fail them all with UnhandledCommand.
    if (isIdle || isFailing || round < UPDATE_COUNT) await tryRequest(() => handle.signal('increment'));
    if (round < UPDATE_COUNT)
      updates.push(tryRequest(() => handle.startUpdate('work', { args: [round - 1], waitForStage: 'ACCEPTED' })));
    await sleep(Math.min(100 * (round + 1), 700));
  }
  await Promise.all(updates);
}

beforeAll(async () => {
  env = await startTestServer({ searchAttributes: [{ name: 'Tier', type: 'KEYWORD' }] });
  const runs = programs.map(({ name, body, ending, runTimeout }) => ({
    type: name,
    workflowRunTimeout: runTimeout,
    // A short timeout makes a slow local activity span several tasks.
    workflowTaskTimeout: listStatements(body).some(({ kind }) => kind === 'localSlow') ? '2s' : '10s',
    drive: (handle) => driveRun(handle, ending),
  }));
  histories = await recordRuns(env, { workflowsPath: path.join(directory, 'workflows.ts'), activities }, runs);
  saveHistories(path.join(directory, 'whole'), histories);
});
afterAll(() => env?.teardown());

/** While a local activity runs, the server starts the next task in the same write that completes the previous one. */
function isNextTaskForced(laterEvents) {
  const started = laterEvents.find((event) => event.workflowTaskStartedEventAttributes);
  return started?.workflowTaskStartedEventAttributes.requestId === 'request-from-RespondWorkflowTaskCompleted';
}

/** The lengths that the history had each time a task was scheduled, started or completed. */
function listPrefixLengths(events) {
  const lengths = new Set();
  let completedEventId = 0;
  for (const [index, event] of events.entries()) {
    if (event.workflowTaskStartedEventAttributes || event.workflowTaskScheduledEventAttributes) lengths.add(index + 1);
    if (event.workflowTaskCompletedEventAttributes) completedEventId = index + 1;
    const next = events[index + 1];
    const isSameTask =
      Number(next?.[next.attributes].workflowTaskCompletedEventId) === completedEventId ||
      /Update(Accepted|Completed)/.test(next?.attributes);
    if (completedEventId > 0 && !isSameTask && !isNextTaskForced(events.slice(index + 1))) lengths.add(index + 1);
    if (!isSameTask) completedEventId = 0;
  }
  return [...lengths];
}

/**
 * What the live worker did with the task that is pending after `length` events: the message that it failed with, or
 * `null` if it completed the task or none is pending. `undefined` if the history does not say.
 */
function getLiveFailure(events, length) {
  if (isClosed(events.slice(0, length)) || !hasPendingTask(events.slice(0, length))) return null;
  const outcome = events[events[length]?.workflowTaskStartedEventAttributes ? length + 1 : length];
  if (outcome?.workflowTaskCompletedEventAttributes) return null;
  const { cause, failure } = outcome?.workflowTaskFailedEventAttributes ?? {};
  if (cause === UNHANDLED_COMMAND) return null;
  return cause === WORKER_FAILURE && !isTimeout(failure) ? failure.message : undefined;
}

test('at every task of every run, the check fails if and only if the live worker did', async () => {
  const prefixes = Object.entries(histories).flatMap(([name, { events }]) =>
    [...new Set([...listPrefixLengths(events), events.length])].map((length) => ({
      name: `${name}-${length}`,
      events: events.slice(0, length),
      liveFailure: getLiveFailure(events, length),
    })),
  );
  const knownPrefixes = prefixes.filter(({ liveFailure }) => liveFailure !== undefined);
  saveHistories(
    path.join(directory, 'prefixes'),
    Object.fromEntries(knownPrefixes.map(({ name, events }) => [name, { events }])),
  );
  const { report } = await runCliJson(directory, ['prefixes', '--workflows', 'workflows.ts', '--concurrency', '1']);
  const results = getResultsByName(report);

  for (const { name, events, liveFailure } of knownPrefixes) {
    const findings = results[name].findings.map(({ kind, message, differences }) => ({ kind, message, differences }));
    let expected = [];
    if (liveFailure) expected = [{ kind: 'task-failed', message: expect.stringContaining(liveFailure) }];
    else if (listPendingFailures(events).length > 0 && !isClosed(events)) expected = [{ kind: 'run-freed' }];
    else if (!events.some((event) => event.workflowTaskCompletedEventAttributes)) expected = [{ kind: 'not-started' }];
    expect.soft(findings, name).toMatchObject(expected);
  }
  expect(knownPrefixes.length).toBeGreaterThan(10 * programs.length);
  expect(knownPrefixes.filter(({ liveFailure }) => liveFailure)).not.toEqual([]);
  // A run is stuck only where its program says so.
  const unexpectedlyStuck = programs.filter(
    ({ name, body }) =>
      isStuck(histories[name].events) && !listStatements(body).some(({ kind }) => kind.startsWith('fails')),
  );
  expect(unexpectedlyStuck.map(({ name }) => [name, listPendingFailures(histories[name].events)[0]])).toEqual([]);
});

test.each(process.env.EXHAUSTIVE ? [0, 1, 2] : [0])(
  'every edit of a recorded call gives a finding, round %i',
  async (round) => {
    const kinds = Object.keys(MUTATIONS);
    const mutations = {};
    for (const [index, { name, body }] of programs.entries()) {
      const inputs = histories[name].events.map((event) =>
        String(Buffer.from(event.activityTaskScheduledEventAttributes?.input?.payloads?.[0]?.data ?? [])),
      );
      const recorded = listStatements(body).filter(
        ({ kind, tag }) => kind === 'activity' && inputs.includes(`"${tag}"`),
      );
      if (recorded.length > 0) {
        const { tag } = recorded[(index + round) % recorded.length];
        mutations[name] = { tag, kind: kinds[(index + 3 * round) % kinds.length] };
      }
    }
    writeFiles(directory, { 'mutated.ts': generateModule(programs, mutations) });
    const args = ['whole', '--workflows', 'mutated.ts', '--concurrency', '1'];
    const results = getResultsByName((await runCliJson(directory, args)).report);

    const breaking = ['nondeterministic', 'unsafe'];
    // The next call of the activity can replace a removed one. If that call was never recorded, only the input differs.
    const statusesByKind = { input: ['changed'], option: ['changed'], removed: [...breaking, 'changed'] };
    for (const { name, body } of programs) {
      const kind = mutations[name]?.kind;
      const expected = kind ? (statusesByKind[kind] ?? breaking) : ['pass'];
      // An edit can make a failing statement run earlier, and a pending task can fail with no edit.
      const canFail = listStatements(body).some((statement) => statement.kind.startsWith('fails'));
      expect.soft(canFail ? [...expected, 'failed'] : expected, `${name}: ${kind}`).toContain(results[name].status);
    }
    expect(Object.keys(mutations).length).toBeGreaterThan(programs.length / 4);
  },
);
