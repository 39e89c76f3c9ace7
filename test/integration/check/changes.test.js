// fixtures/changes: real recordings of before/, with the model-labelled status of each on after/.
import fs from 'node:fs';
import path from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { beforeAll, expect, test } from 'vitest';
import { createProject, getFixturePath, runCli, runCliJson } from '../../project.js';

const expected = JSON.parse(fs.readFileSync(getFixturePath('changes/expected.json')));
const directory = createProject({ from: getFixturePath('changes') });
const afterDirectory = path.join(directory, 'after');
const FLAGS = ['--workflows', 'workflows.ts'];
// The expected statuses are those of replay alone.
const REPLAY_FLAGS = [...FLAGS, '--no-explore', '--no-continue'];
const getResult = (report, name, build = 'current') =>
  report.results.find((result) => result.build === build && result.history === `../histories/${name}.json`);

const KINDS = {
  activityRenamed: 'step-renamed',
  timerInserted: 'step-added',
  activityRemoved: 'step-removed',
  activitiesReordered: 'steps-reordered',
  returnsEarly: 'ends-early',
  stepAddedAtEnd: 'step-added',
  activityMadeLocal: 'step-made-local',
  childTypeChanged: 'step-renamed',
  randomDrawAdded: 'random-shifted',
  gateRemoved: 'gate-removed',
  gateRenamed: 'gate-renamed',
  updateRenamed: 'update-renamed',
  memoUpsertRemoved: 'step-removed',
  throwsTypeError: 'task-failed',
  unhandledRejection: 'task-failed',
  workflowDeleted: 'workflow-missing',
  stillStuck: 'task-failed',
  deletedBeforePickUp: 'workflow-missing',
  stuckThenFixed: 'run-freed',
  stuckThenFixedBehindGate: 'run-freed',
  startDelayed: 'not-started',
  neverPickedUp: 'not-started',
  argumentChanged: 'input-changed',
  timerLengthened: 'options-changed',
  resultChanged: 'result-changed',
  childArgumentChanged: 'input-changed',
  taskQueueChanged: 'options-changed',
  continuesWithOtherState: 'input-changed',
  updateResultChanged: 'result-changed',
  callsSwapped: 'calls-swapped',
  parallelCallsSwapped: 'calls-swapped',
  keyedCallsSwapped: 'calls-swapped',
  stepAddedBeforeWait: 'step-unrecorded',
  returnsBeforeWait: 'step-unrecorded',
  failsBeforeWait: 'step-unrecorded',
  stepAddedInHandler: 'step-unrecorded',
  signalRenamed: 'signal-dropped',
};

let run;
beforeAll(async () => {
  run = await runCliJson(afterDirectory, ['../histories', ...REPLAY_FLAGS, '--against', '../before']);
});

test.each(Object.entries(expected))('%s', (name, { before, after, line }) => {
  const result = getResult(run.report, name);
  expect([getResult(run.report, name, 'baseline').status, result.status]).toEqual([before, after]);
  expect(result.findings[0]?.kind).toBe(KINDS[name]);
  if (line) expect(result.findings[0].source).toMatchObject({ file: 'workflows.ts', line });
});

test('the baseline decides the blame, and a run that was stuck before does not fail the check', () => {
  const getBlameAndExit = (name) => [getResult(run.report, name).blame, getResult(run.report, name).exit];
  expect(getBlameAndExit('timerInserted')).toEqual(['this-change', 1]);
  expect(getBlameAndExit('argumentChanged')).toEqual(['this-change', 0]);
  expect(getBlameAndExit('stuckThenFixed')).toEqual(['blocks-rollback', 0]);
  expect(getBlameAndExit('stillStuck')).toEqual(['already-broken', 0]);
  expect(run.report.results.filter(({ build, exit }) => build === 'baseline' && exit > 0)).toEqual([]);
  expect(run.exitCode).toBe(1);
});

test('a failure on both builds fails the check, if the run is not stuck', async () => {
  const { report, exitCode } = await runCliJson(afterDirectory, [
    '../histories/timerInserted.json',
    ...REPLAY_FLAGS,
    '--against',
    '.',
  ]);
  expect([report.results[0].blame, exitCode]).toEqual(['already-broken', 1]);
  expect(report.results[0].findings[0].fix).toContain('a patch that keeps its behavior cannot help');
});

test("each build's self-test fails, and is not among the results", () => {
  expect(run.report.builds.map(({ control }) => control.status)).toEqual(['nondeterministic', 'nondeterministic']);
  expect(run.report.results).toHaveLength(2 * Object.keys(expected).length);
});

test('a verdict depends neither on the order nor on the other histories', async () => {
  const names = Object.keys(expected).reverse();
  const texts = names.map((name) => fs.readFileSync(path.join(directory, `histories/${name}.json`), 'utf8'));
  const { report } = await runCliJson(
    afterDirectory,
    ['-', ...REPLAY_FLAGS, '--against', '../before', '--concurrency', '1'],
    {
      input: `[${[...texts, ...texts]}]`,
    },
  );
  const currentResults = report.results.filter(({ build }) => build === 'current');
  // The `fix` command in the advice repeats each check's own arguments.
  const listFindings = ({ findings }) => findings.map((finding) => ({ ...finding, fix: finding.fix?.split('  ')[0] }));
  expect(currentResults.map(listFindings)).toEqual(
    [...names, ...names].map((name) => listFindings(getResult(run.report, name))),
  );
});

test('without a baseline, an unhandled signal is a note, and a stuck run fails', async () => {
  const { report } = await runCliJson(afterDirectory, [
    '../histories/signalRenamed.json',
    '../histories/stillStuck.json',
    ...FLAGS,
  ]);
  expect(report.results).toMatchObject([
    { status: 'pass', findings: [{ kind: 'signal-unhandled', signal: 'vote' }] },
    { status: 'failed', stuck: true, exit: 1 },
  ]);
});

test.each(['before', 'after'])('the plain SDK agrees with the tuned path on %s', async (side) => {
  if (side === 'before')
    Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });
  // The plain SDK hangs on a history of one event, and invents the task queue.
  const names = Object.keys(expected).filter((name) => !['startDelayed', 'branchesOnTaskQueue'].includes(name));
  const histories = names.map((name) => {
    const history = JSON.parse(fs.readFileSync(path.join(directory, `histories/${name}.json`)));
    return { history, workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId };
  });
  const plain = [];
  // Outside debug mode its workflows run in a thread of their own, where Vitest does not see their rejections.
  for await (const { error } of Worker.runReplayHistories(
    { workflowsPath: path.join(directory, side, 'workflows.ts'), debugMode: false },
    histories,
  )) {
    plain.push(!error ? 'accepted' : error.name === 'DeterminismViolationError' ? 'nondeterministic' : 'failed');
  }
  const tuned = names.map((name) => {
    const { status, findings } = getResult(run.report, name, side === 'after' ? 'current' : 'baseline');
    // The plain SDK does not run a task that the history has not finished, or hides its failure.
    const unfinished = /stuck|BeforePickUp/i.test(name) && findings[0]?.eventId;
    return ['nondeterministic', 'failed'].includes(status) && !unfinished ? status : 'accepted';
  });
  expect(Object.fromEntries(names.map((name, i) => [name, tuned[i]]))).toEqual(
    Object.fromEntries(names.map((name, i) => [name, plain[i]])),
  );
});

test('the terminal groups histories that fail in the same way', async () => {
  for (const copy of ['a', 'b'])
    fs.cpSync(path.join(directory, 'histories/timerInserted.json'), path.join(afterDirectory, `copies/${copy}.json`));
  const { stdout, exitCode } = await runCli(afterDirectory, ['copies', ...REPLAY_FLAGS, '--against', '../before']);
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/✖ nondeterministic {2}timerInserted · 2 histories · /);
  expect(stdout).toMatch(/› +11 {2}activity charge +timer 1s/);
  expect(stdout).toContain("> 26 |   await wf.sleep('1s');");
  expect(stdout).toContain('replay-check fix copies --workflows workflows.ts --against ../before');
  expect(stdout).not.toContain('if (patched(');
  // No history comes from the new build, so nothing shows that a rollback works.
  expect(stdout).not.toMatch(/rollback.* is safe/);
});

test('explain shows a history alone, and beside a build', async () => {
  const [alone, beside] = await Promise.all([
    runCli(afterDirectory, ['explain', '../histories/updateRenamed.json']),
    runCli(afterDirectory, ['explain', '../histories/stepAddedBeforeWait.json', ...FLAGS]),
  ]);
  expect([alone.exitCode, alone.stdout]).toMatchSnapshot();
  expect([beside.exitCode, beside.stdout]).toMatchSnapshot();
});
