import { describe, expect, test } from 'vitest';
import {
  createBuild,
  createChangedFile,
  createCounterexample,
  createExplorationReport,
  createExploredWorkflow,
  createFailure,
  createReport,
  createResult,
  renderReport,
} from './report-builders.js';
import { getOutcome, listWorkflowCommands, readJunit } from './report-parsers.js';

const TEXT_REPORTERS = ['terminal', 'markdown', 'junit', 'html'];
const renderTerminal = async (report) => (await renderReport('terminal', report)).replace(/\s+/g, ' ');
const renderAnnotations = async (report, context) =>
  listWorkflowCommands((await renderReport('github', report, context)).text);
const listOutcomes = async (report) =>
  readJunit(await renderReport('junit', report)).cases.map((testCase) => `${testCase.name}: ${getOutcome(testCase)}`);
const createBrokenWorkflow = (overrides) =>
  createExploredWorkflow('order', { counterexamples: [createCounterexample()], ...overrides });

describe('a counterexample', () => {
  const report = createExplorationReport(
    [
      createBrokenWorkflow({ counterexamples: [createCounterexample({ file: 'out/order.json' })] }),
      createExploredWorkflow('refund'),
      createExploredWorkflow('idle', { skipped: 'unchanged' }),
    ],
    { changedFiles: [createChangedFile('.xx+x.')] },
  );

  test('in the terminal', async () => {
    expect(await renderReport('terminal', report)).toMatchInlineSnapshot(`
      "current  SDK 1.28.0 · working folder
      main     SDK 1.28.0 · git main · baseline

      ✖ nondeterministic  order · generated run · passes on main

        input  {"total": 5001}
        then   reserve completes, poll completes (3 times), ship fails

           event  baseline         this build
        ›      5  activity charge  timer 1s

        src/workflows.ts:12
          11 | a();
        > 12 | b();
             |   ^

        A timer was added.
        Gate it:
          if (patched('timer')) b();
        docs/findings.md#step-added

        Break id: order-3f2a · history: out/order.json

      A plain rollback to main passes for the generated runs of order, refund.

      Explored 2 changed workflow types of 3: 1,840 runs, 26 paths, all 3 changed lines. Seed: 1.
      ✖ Failed: 1 of 2 workflow types failed exploration · 1.2s
      "
    `);
  });

  test.each(TEXT_REPORTERS)('in %s', async (name) => {
    const text = await renderReport(name, report);
    for (const part of [
      '5001',
      'poll completes (3 times), ship fails',
      'order-3f2a',
      'out/order.json',
      'Explored 2 changed workflow types',
    ]) {
      expect(text).toContain(part);
    }
  });

  test('is an error annotation on its line, and a failing test case', async () => {
    expect(await renderAnnotations(report)).toMatchObject([
      {
        level: 'error',
        file: 'src/workflows.ts',
        line: '12',
        message: expect.stringContaining('input  {"total": 5001}'),
      },
    ]);
    expect(await listOutcomes(report)).toEqual([
      'order: failure',
      'refund: pass',
      'idle: pass',
      'order: pass',
      'refund: pass',
      'summary: pass',
    ]);
  });

  test('lists the packages that differ from the baseline', async () => {
    const builds = report.builds.map((build, index) => ({ ...build, packages: { agents: [`0.${20 - index}.0`] } }));
    expect(await renderTerminal({ ...report, builds })).toContain(
      'differ from main, where it passes: agents 0.19.0 → 0.20.0',
    );
  });

  test('that an expectation accepts is only a note', async () => {
    const counterexamples = [createCounterexample({ expected: 'No run is open.' })];
    const accepted = createExplorationReport([createBrokenWorkflow({ counterexamples, exit: 0 })]);
    expect(await renderAnnotations(accepted)).toEqual([]);
    expect(await renderTerminal(accepted)).toMatch(/^[^✖]*Expected break order-3f2a in order: No run is open\./);
  });

  test('that is only `changed` is a warning beside one that fails', async () => {
    const counterexamples = [createCounterexample(), createCounterexample({ status: 'changed' })];
    const annotations = await renderAnnotations(createExplorationReport([createBrokenWorkflow({ counterexamples })]));
    expect(annotations.map(({ level }) => level)).toEqual(['error', 'warning']);
  });
});

describe('a workflow type that was not explored', () => {
  test.each([
    [
      { status: 'unchecked', reason: 'Its input has no JSON form.' },
      'Not explored: order: Its input has no JSON form.',
      'skipped',
    ],
    [{ status: 'unchecked', reason: 'Its input has no JSON form.', exit: 1 }, 'Its input has no JSON form.', 'failure'],
    [{ status: 'error', reason: 'The run was not confirmed.', exit: 2 }, 'The run was not confirmed.', 'error'],
    [{ skipped: 'pinned' }, 'Worker Versioning pins their runs: order.', 'pass'],
    [{ skipped: 'excluded' }, 'the config excludes them: order.', 'pass'],
    [{ skipped: 'unchanged' }, 'Nothing to explore: the workflow type is unchanged.', 'pass'],
  ])('%j is accounted for', async (overrides, expectedText, outcome) => {
    const report = createExplorationReport([
      createExploredWorkflow('order', { runCount: 0, rollbackStatus: undefined, ...overrides }),
    ]);
    for (const name of TEXT_REPORTERS) expect(await renderReport(name, report)).toContain(expectedText);
    expect(await listOutcomes(report)).toEqual([`order: ${outcome}`, 'summary: pass']);
  });
});

describe('changed lines that nothing executed', () => {
  const createCoverageReport = (overrides) =>
    createExplorationReport([createExploredWorkflow('order')], {
      changedFiles: [createChangedFile('x-+-x-.-')],
      ...overrides,
    });

  test.each(['terminal', 'markdown', 'junit'])('are listed as ranges in %s', async (name) => {
    const text = await renderReport(name, createCoverageReport());
    expect([...new Set(text.match(/(?<=src\/order\.ts:)[\d-]+/g))]).toEqual(['2-4', '6', '8']);
    expect(text).toContain('2 of 6 changed lines');
  });

  test('are warnings on GitHub, relative to the repository', async () => {
    const [annotation] = await renderAnnotations(createCoverageReport(), { projectDirectory: 'apps/shop' });
    expect(annotation).toMatchObject({ level: 'warning', file: 'apps/shop/src/order.ts', line: '2', endLine: '4' });
  });

  test('fail every report with --strict', async () => {
    const report = createCoverageReport({ exit: 1 });
    expect((await renderAnnotations(report)).map(({ level }) => level)).toEqual(['error', 'error', 'error']);
    expect(await listOutcomes(report)).toContain('src/order.ts:6: failure');
    expect(await renderTerminal(report)).toContain('✖ Failed: 4 changed lines not executed');
  });

  test('exclude those that another worker executed', async () => {
    const report = createCoverageReport({ changedFiles: [createChangedFile('x-'), createChangedFile('-x')] });
    expect(await renderTerminal(report)).toContain('all 2 changed lines');
  });
});

describe('the rollback note', () => {
  const passingResults = [createResult('a.json'), createResult('a.json', { build: 'main' })];
  const blockingResults = [
    createResult('a.json', { blame: 'blocks-rollback' }),
    createFailure('a.json', { build: 'main', exit: 0 }),
  ];
  const createDeclined = (status) => ({
    rollbackStatus: 'nondeterministic',
    rollback: { declined: { patchIds: ['audit'], status } },
  });

  test('claims nothing from histories that the baseline replays', async () => {
    const builds = [createBuild('current'), createBuild('main', { role: 'baseline' })];
    const text = await renderTerminal(createReport(passingResults, { builds }));
    expect(text).toContain('A rollback to main was not tested');
    expect(text).not.toMatch(/is safe|passes/);
  });

  test.each([
    [{}, passingResults, 'A plain rollback to main passes for the generated runs of order.'],
    [{}, blockingResults, "A plain rollback to main is not safe: it can't replay 1 history (a.json)."],
    [
      createDeclined('pass'),
      [],
      'it breaks generated runs of order. To roll back order, keep this build and decline the patch audit',
    ],
    [createDeclined('failed'), [], 'is not safe: it breaks generated runs of order. Explored'],
    [{ rollbackStatus: undefined, skipped: 'new' }, [], 'A rollback to main was not tested for order.'],
    [{ rollbackStatus: 'error' }, [], 'A rollback to main was not tested for order.'],
  ])('%j', async (overrides, results, expectedText) => {
    const text = await renderTerminal(
      createExplorationReport([createExploredWorkflow('order', overrides)], { results }),
    );
    expect(text).toContain(expectedText);
    expect(text.includes('rollback to main passes')).toBe(expectedText.includes('passes'));
  });
});

test('a rollback that passes when its patches are declined is not shown as a failure', async () => {
  const rollback = { declined: { patchIds: ['audit'], status: 'pass' } };
  const report = createExplorationReport([
    createExploredWorkflow('order', { rollbackStatus: 'nondeterministic', rollback }),
  ]);
  expect(await renderReport('markdown', report)).toContain('| order | ✔ pass | ▲ passes if declined |');
});

test('a long input wraps between its values, and its strings are unchanged', async () => {
  const input = JSON.stringify({ text: 'a,b:"c,d', items: Array(60).fill(100) });
  const report = createExplorationReport([
    createBrokenWorkflow({ counterexamples: [createCounterexample({ input })] }),
  ]);
  const text = await renderReport('terminal', report, { columns: 80 });
  expect(text).toContain(String.raw`"a,b:\"c,d"`);
  expect(text.split('\n').filter((line) => line.includes('100') && line.length > 80)).toEqual([]);
});

test('equal findings of different workers are printed apart, each with its worker', async () => {
  const text = await renderTerminal(
    createReport(['orders', 'billing'].map((worker) => createFailure(`${worker}.json`, { worker }))),
  );
  expect(text.match(/(?<=order · worker )\w+/g)).toEqual(['billing', 'orders']);
});
