import { describe, expect, test } from 'vitest';
import { REPORTERS } from '../../../src/report/reporters/reporters.js';
import {
  createBuild,
  createFailure,
  createFinding,
  createLargeReport,
  createRehearsalReport,
  createReport,
  createReportWithText,
  createResult,
  renderReport,
} from './report-builders.js';
import { getOutcome, listWorkflowCommands, readJunit } from './report-parsers.js';

const renderAnnotations = async (...args) => listWorkflowCommands((await renderReport('github', ...args)).text);
const renderTestCases = async (...args) => readJunit(await renderReport('junit', ...args)).cases;
const createChangedResult = (exit) =>
  createResult('changed.json', { status: 'changed', findings: [createFinding({ kind: 'input-changed' })], exit });

describe('the exit code decides what fails, not the status', () => {
  const broken = createResult('bad.json', {
    status: 'error',
    findings: [{ kind: 'unreadable-history', message: 'Cut short.' }],
    exit: 2,
  });
  test.each([
    ['a pass', createResult('a.json'), 'pass', []],
    ['a failure', createFailure('a.json'), 'failure', ['error']],
    ['an error', broken, 'error', ['error']],
    ['a change', createChangedResult(0), 'pass', ['warning']],
    ['a change with --strict', createChangedResult(1), 'failure', ['error']],
    ['an expected failure', createFailure('a.json', { exit: 0, expected: 'Known.' }), 'skipped', []],
    ['a run that was stuck before', createFailure('a.json', { exit: 0, stuck: true }), 'skipped', ['warning']],
    ['a note', createResult('a.json', { findings: [createFinding({ kind: 'run-freed' })] }), 'pass', ['notice']],
  ])('%s', async (_, item, outcome, levels) => {
    expect((await renderTestCases(createReport([item]))).map(getOutcome)).toEqual([outcome]);
    expect((await renderAnnotations(createReport([item]))).map(({ level }) => level)).toEqual(levels);
  });

  test.each([
    [
      'a build that does not bundle',
      { builds: [createBuild('current', { problem: { code: 'bundle-failed', message: 'Example problem.' } })] },
      'error',
    ],
    ['a problem', { problems: [{ code: 'no-histories', message: 'Example problem.' }] }, 'error'],
    [
      'a stale expectation',
      { expectations: [{ reason: 'Example problem.', selected: 1, accepted: 0, stale: true }] },
      'failure',
    ],
  ])('%s fails with no result that fails', async (_, overrides, outcome) => {
    const failed = createReport([], overrides);
    expect((await renderTestCases(failed)).map(getOutcome)).toEqual([outcome]);
    expect(await renderAnnotations(failed)).toMatchObject([
      { level: 'error', message: expect.stringContaining('Example problem.') },
    ]);
    for (const name of ['terminal', 'markdown', 'html'])
      expect(await renderReport(name, failed)).toContain('Example problem.');
  });

  test('an empty shard has one case, since Jenkins fails a file with none', async () => {
    expect((await renderTestCases(createReport([], { shard: { index: 1, count: 9 } }))).map(getOutcome)).toEqual([
      'pass',
    ]);
  });
});

describe('github', () => {
  const getAnnotatedFile = async (origin, file, projectDirectory) => {
    const findings = [createFinding({ source: { file, line: 12 } })];
    const [item] = await renderAnnotations(
      createReport([createFailure('a.json', { findings })], { builds: [createBuild('current', { origin })] }),
      { projectDirectory },
    );
    if (!item.file) expect(item.message).toContain(`${file}:12`);
    return item.file;
  };

  test.each([
    ['working folder', 'src/a.ts', '', 'src/a.ts'],
    ['working folder', '../lib/a.ts', 'apps/shop', 'apps/lib/a.ts'],
    ['working folder with long@5.0.0', 'a.ts', 'app', 'app/a.ts'],
    ['working folder', '../../a.ts', 'app', undefined],
    ['git origin/main', 'a.ts', '', undefined],
    ['../other', 'a.ts', 'app', undefined],
  ])('a build from %s with %s in "%s" annotates %s', async (origin, file, directory, annotated) => {
    expect(await getAnnotatedFile(origin, file, directory)).toBe(annotated);
  });

  test('annotates a failure once, however many histories have it', async () => {
    const [item, ...rest] = await renderAnnotations(createReport(['a', 'b', 'c'].map((name) => createFailure(name))));
    expect(rest).toEqual([]);
    expect(item).toMatchObject({ line: '12', col: '3', title: 'nondeterministic · order · 3 histories' });
  });

  test("stays within GitHub's limits, and says what is left out", async () => {
    const { text, jobSummary } = await renderReport('github', createLargeReport(3000));
    expect(listWorkflowCommands(text)).toHaveLength(10);
    expect(listWorkflowCommands(text)[9].message).toBe('1,491 more errors: see the job summary.');
    expect(Buffer.byteLength(jobSummary)).toBeLessThan(2 ** 20 / 4);
    for (const { message } of await renderAnnotations(createReportWithText('x'.repeat(9000))))
      expect(message.length).toBeLessThanOrEqual(4096);
  });
});

describe('junit', () => {
  test('keeps apart cases of one name, and loses none of a joined report', async () => {
    const all = await renderTestCases(
      createReport([createResult('a.json'), createFailure('a.json')], {
        builds: [createBuild('current'), createBuild('sdk-1.23')],
      }),
    );
    expect(all.map((item) => [item.name, getOutcome(item)])).toEqual([
      ['a.json', 'pass'],
      ['a.json (2)', 'failure'],
    ]);
  });

  test('has one dot in a class name, after the build', async () => {
    const [item] = await renderTestCases(
      createReport([createResult('a.json', { build: 'sdk-1.23' })], { builds: [createBuild('sdk-1.23')] }),
    );
    expect(item.classname).toBe('sdk-1_23.order');
  });
});

describe('markdown', () => {
  test.each([
    ['many findings', () => createLargeReport(3000), /: 1,\d\d\d more findings left out/],
    ['long texts', () => createReportWithText('注|` '.repeat(30_000)), /Replay check/],
    [
      'many problems',
      () => createReport([], { problems: Array(500).fill({ code: 'x', message: 'long '.repeat(100) }) }),
      /Shortened/,
    ],
  ])('fits in a comment with %s', async (_, createInput, expectedPattern) => {
    const text = await renderReport('markdown', createInput());
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(60_000);
    expect(text).toMatch(/^## [✖!] Replay check\n\n\*\*(Failed|Incomplete)/);
    expect(text).toMatch(expectedPattern);
    expect(text.split('<details>').length).toBe(text.split('</details>').length);
  });
});

describe('terminal', () => {
  test.each([80, 120])('fits in %i columns, with many builds and long paths', async (columns) => {
    const builds = ['current', 'previous', 'ungated', 'rollback', 'legacy', 'next'].map((name) => createBuild(name));
    const history = 'histories/production/eu-west/orders/order-0123456789.json';
    const text = await renderReport(
      'terminal',
      createReport(
        builds.map(({ name }) => createFailure(history, { build: name })),
        { builds },
      ),
      { columns },
    );
    expect(text.split('\n').filter((line) => line.length > columns)).toEqual([]);
    expect(text.match(/ {2}✖ nondeterministic/g)).toHaveLength(6);
  });

  test('puts a result under its own build when another build has none', async () => {
    const text = await renderReport(
      'terminal',
      createReport([createFailure('a.json', { build: 'b' })], { builds: [createBuild('a'), createBuild('b')] }),
    );
    expect(text).toContain('a.json  –  ✖ nondeterministic');
  });
});

describe('a rehearsal', () => {
  const listFailingCases = async (item) =>
    (await renderTestCases(item))
      .filter((testCase) => testCase.failure)
      .map(({ classname, name }) => `${classname}: ${name}`);

  test('passes where one way back works, and gives the callback', async () => {
    expect(await listFailingCases(createRehearsalReport())).toEqual([]);
    expect((await renderAnnotations(createRehearsalReport())).map(({ level }) => level)).toEqual(['warning', 'notice']);
    for (const name of ['terminal', 'markdown', 'junit', 'html'])
      expect(await renderReport(name, createRehearsalReport())).toContain('patchActivationCallback');
    expect(await renderReport('markdown', createRehearsalReport())).toContain(
      '| approved at signal approved `#2` | ✔ finished | ✖ stuck | ✔ finished |',
    );
  });

  test('fails at the waiting points that decide it', async () => {
    const base = 'replay-check.summary: Rehearsal';
    expect(await listFailingCases(createRehearsalReport({ upgrade: 'breaks' }))).toEqual([
      'upgrade.approved: approved at signal approved #2',
      base,
    ]);
    expect(await listFailingCases(createRehearsalReport({ plainRollback: true }))).toEqual([
      'plain rollback.approved: approved at signal approved #2',
      base,
    ]);
  });

  test("shows the steps at which a rollback breaks, and neither a fix nor an annotation for the old build's code", async () => {
    const text = await renderReport('markdown', createRehearsalReport());
    expect(text).toMatch(/activity charge +timer 1s/);
    expect(text).not.toContain('Gate it');
    expect((await renderAnnotations(createRehearsalReport())).filter(({ file }) => file)).toEqual([]);
  });

  test('puts a waiting point that the new build adds in its place', async () => {
    const base = createRehearsalReport();
    const createSwitches = (direction, ...names) =>
      names.map((waitingFor, index) => ({
        ...base.rehearsals.find((item) => item.direction === direction),
        point: { index, waitingFor, holds: [] },
      }));
    const rehearsals = [
      ...createSwitches('upgrade', 'first', 'last'),
      ...createSwitches('rollback', 'first', 'added', 'last'),
    ];
    const text = await renderReport('markdown', { ...base, rehearsals });
    expect(text.match(/(?<=^\| approved at )\w+/gm)).toEqual(['first', 'added', 'last']);
  });

  test('annotates the line that breaks the upgrade', async () => {
    const located = (await renderAnnotations(createRehearsalReport({ upgrade: 'breaks' }))).filter(({ file }) => file);
    expect(located).toMatchObject([{ level: 'error', file: 'src/workflows.ts', line: '12' }]);
  });
});

test.each(Object.keys(REPORTERS))('%s reads each result a fixed number of times', async (name) => {
  const countReads = async (histories) => {
    let count = 0;
    const { results, ...rest } = createLargeReport(histories);
    const get = (target, key) => {
      count++;
      return target[key];
    };
    await renderReport(name, { ...rest, results: results.map((item) => new Proxy(item, { get })) });
    return count;
  };
  expect(await countReads(800)).toBeLessThan(4.2 * (await countReads(200)));
});

test('a Schedule that fails is reported like a history, and counted apart', async () => {
  const results = ['nightly', 'weekly'].map((id) => createFailure(`default/schedules/${id}`, { events: 0 }));
  const report = { ...createReport([createResult('a.json')]), schedules: { results }, exit: 1 };
  expect(await renderReport('terminal', report)).toMatch(
    /order · 2 Schedules.*Checked 2 Schedules.*Failed: 2 Schedules failed/s,
  );
  expect((await renderTestCases(report)).map((testCase) => [testCase.classname, getOutcome(testCase)])).toEqual([
    ['current.order', 'pass'],
    ['schedules current.order', 'failure'],
    ['schedules current.order', 'failure'],
  ]);
  expect(await renderAnnotations(report)).toMatchObject([{ level: 'error' }]);
});

test('Schedules that the credentials cannot list are a note', async () => {
  const schedules = { results: [], problem: { code: 'x', message: 'Schedules were not checked.' } };
  expect(await renderReport('terminal', { ...createReport([]), schedules })).toContain('Schedules were not checked.');
});

test('a history that two workers replayed has a row for each, and skipped workers are named', async () => {
  const builds = [createBuild('current'), createBuild('next')];
  const workers = [
    { name: 'orders', builds },
    { name: 'billing', builds },
    { name: 'idle', builds: [], skipped: 'no-histories' },
  ];
  const results = [createResult('a.json', { worker: 'orders' }), createFailure('a.json', { worker: 'billing' })];
  const text = await renderReport('terminal', createReport(results, { builds, workers }));
  expect(text).toMatch(/a\.json \(billing\) +✖ nondeterministic.*\na\.json \(orders\) +✔ pass/);
  expect(text).toContain('Checked 2 workers (orders, billing).\nNot checked: 1 worker (idle), with no history.');
});

test('an expected break that is no longer found is a note', async () => {
  const expectations = [{ reason: 'Drained.', break: 'order-3f2a', selected: 0, accepted: 0, stale: false }];
  const exploration = { seed: 1, workflows: [], changedFiles: [], exit: 0 };
  const builds = [createBuild('current'), createBuild('main', { role: 'baseline' })];
  const text = await renderReport(
    'terminal',
    createReport([createResult('a.json')], { builds, expectations, exploration }),
  );
  expect(text).toMatch(/order-3f2a is no longer found.*✔ Passed/s);
});
