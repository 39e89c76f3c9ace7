import fs from 'node:fs';
import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { beforeAll, describe, expect, test } from 'vitest';
import { createProject, getFixturePath, runCli, runCliJson, writeFiles } from '../../project.js';

const root = createProject({ from: getFixturePath('exploration') });
const cwd = path.join(root, 'after');
const BUILDS = ['--workflows', 'workflows.ts', '--against', '../before'];
const selectTypes = (...types) => types.flatMap((type) => ['--workflow-type', type]);
const indexByType = ({ exploration }) =>
  Object.fromEntries(exploration.workflows.map((entry) => [entry.workflowType, entry]));

describe('against a baseline', () => {
  let run;
  let workflows;
  beforeAll(async () => {
    run = await runCliJson(cwd, ['explore', ...BUILDS, '--out', '../out', '--runs', '600']);
    workflows = indexByType(run.report);
  });

  test('gives each workflow type its status, and lists no class', () => {
    expect(Object.fromEntries(Object.entries(workflows).map(([type, { status }]) => [type, status]))).toEqual({
      compensation: 'nondeterministic',
      computedThreshold: 'nondeterministic',
      regularExpression: 'nondeterministic',
      lookupTable: 'nondeterministic',
      lateIteration: 'nondeterministic',
      slowActivity: 'nondeterministic',
      untypedBreak: 'nondeterministic',
      defaultParameter: 'nondeterministic',
      endlessLoop: 'failed',
      appended: 'changed',
      unreachableTimeout: 'pass',
      gated: 'pass',
      throwsOnBoth: 'pass',
      untypedHarmless: 'pass',
      unchanged: 'pass',
      queryDrawsRandom: 'pass',
    });
    expect([run.exitCode, run.report.results]).toEqual([1, []]);
  });

  test('shrinks a counterexample to the events that cause it', () => {
    const [{ events, findings }] = workflows.compensation.counterexamples;
    expect(events).toEqual(['reserve completes', 'charge completes', 'ship fails']);
    expect(findings[0]).toMatchObject({ kind: 'steps-reordered', eventId: 23, source: { file: 'workflows.ts' } });
    expect(workflows.lookupTable.counterexamples[0].input).toContain('"region":"north"');
    expect(workflows.slowActivity.counterexamples[0].events).toEqual(['timer 7d fires']);
  });

  test("saves histories that the SDK's replayer accepts on the baseline and rejects on the build", async () => {
    const logger = new DefaultLogger('ERROR', () => {});
    Runtime.install({ logger, telemetryOptions: { logging: { filter: 'off' } } });
    const [before, after] = await Promise.all(
      ['before', 'after'].map((side) =>
        bundleWorkflowCode({ workflowsPath: path.join(root, side, 'workflows.ts'), logger }),
      ),
    );
    const histories = Object.values(workflows)
      .filter(({ status }) => status === 'nondeterministic')
      .map(({ workflowType, counterexample }) => ({
        workflowId: `${workflowType}-1`,
        history: JSON.parse(fs.readFileSync(path.join(cwd, counterexample))),
      }));
    const listErrors = async (workflowBundle) =>
      (await Array.fromAsync(Worker.runReplayHistories({ workflowBundle }, histories))).map(({ error }) => error?.name);
    expect(await listErrors(before)).toEqual(Array(8).fill(undefined));
    expect(await listErrors(after)).toEqual(Array(8).fill('DeterminismViolationError'));
  });

  test('spends no run on a type whose code is the same, although its file has changed', () => {
    expect(workflows.unchanged).toMatchObject({ skipped: 'unchanged', runCount: 0, rollbackStatus: 'pass' });
  });

  test('a plain rollback of a gated change breaks, and declining its patch does not', () => {
    expect(workflows.gated).toMatchObject({
      exit: 0,
      rollbackStatus: 'nondeterministic',
      rollback: { declined: { patchIds: ['audit-large'], status: 'pass' } },
    });
  });

  test('tells apart what only a closed run shows, what fails on both builds, and what never yields', () => {
    expect(workflows.appended.findings[0].kind).toBe('closed-run-differs');
    expect(workflows.throwsOnBoth.notes).toEqual([expect.stringMatching(/already fails on baseline, with TypeError/)]);
    expect(workflows.endlessLoop.findings[0].kind).toBe('never-yields');
  });

  test('names the changed line that no possible run executes', () => {
    const lines = run.report.exploration.changedFiles.flatMap(({ lines }) => lines);
    expect(lines.filter(({ executed }) => executed === false).map(({ text }) => text)).toEqual([
      expect.stringContaining('TimeoutFailure'),
    ]);
  });

  test('repeats its report at another concurrency', async () => {
    const args = ['explore', ...BUILDS, '--out', '../out', '--runs', '600', '--concurrency', '1'];
    const repeated = indexByType(
      (await runCliJson(cwd, [...args, ...selectTypes('compensation', 'untypedBreak')])).report,
    );
    expect(repeated).toEqual({ compensation: workflows.compensation, untypedBreak: workflows.untypedBreak });
  });

  test('accepts a break by its id under another seed, and --strict fails on an unexecuted line', async () => {
    const expectation = { break: workflows.lookupTable.counterexamples[0].id, reason: 'No run is from the north.' };
    writeFiles(cwd, { 'accept.config.mjs': `export default ${JSON.stringify({ expect: [expectation] })};` });
    const args = ['explore', ...BUILDS, '--config', 'accept.config.mjs', '--seed', '7', '--runs', '100', '--strict'];
    const { exitCode, report } = await runCliJson(cwd, [...args, ...selectTypes('lookupTable', 'unreachableTimeout')]);
    expect(report.exploration.workflows.map(({ exit }) => exit)).toEqual([0, 0]);
    expect(report.exploration.workflows[0].counterexamples[0].expected).toBe(expectation.reason);
    expect(exitCode).toBe(1);
  });
});

test('with no baseline, finds a path that throws and a query that changes the run', async () => {
  const types = selectTypes('throwsOnBoth', 'queryDrawsRandom', 'unchanged', 'untypedHarmless');
  const { exitCode, report } = await runCliJson(cwd, [
    'explore',
    '--workflows',
    'workflows.ts',
    '--runs',
    '200',
    ...types,
  ]);
  expect(report.exploration.workflows.map(({ workflowType, status }) => [workflowType, status])).toEqual([
    ['queryDrawsRandom', 'nondeterministic'],
    ['throwsOnBoth', 'failed'],
    ['unchanged', 'pass'],
    ['untypedHarmless', 'pass'],
  ]);
  expect(exitCode).toBe(1);
});

test('refuses a workflow type that no build exports', async () => {
  const { exitCode, stderr } = await runCli(cwd, ['explore', ...BUILDS, ...selectTypes('missing')]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('No build exports the workflow type "missing"')]);
});
