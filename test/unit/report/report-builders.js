// Reports for the tests of the reporters: synthetic ones of any size and with any text.
import { finalizeReport } from '../../../src/core/check/finalize-report.js';
import { REPORTERS } from '../../../src/report/reporters/reporters.js';

export async function renderReport(name, report, context = {}) {
  return (await REPORTERS[name]())(report, { color: false, columns: 120, ...context });
}

export function createBuild(name, overrides = {}) {
  const contents = { sdk: '1.28.0', plugins: [], packages: {}, warnings: [], workflowTypes: [] };
  return { name, origin: 'working folder', role: 'checked', ...contents, ...overrides };
}

export function createFinding(overrides = {}) {
  return {
    kind: 'step-added',
    message: 'A timer was added.',
    source: { file: 'src/workflows.ts', line: 12, column: 3, excerpt: { start: 11, lines: ['a();', 'b();'] } },
    timeline: [{ eventId: 5, recorded: 'activity charge', replayed: 'timer 1s', marked: true }],
    fix: "Gate it:  if (patched('timer')) b();",
    ...overrides,
  };
}

export function createResult(history, overrides = {}) {
  const run = { workflowId: `id-${history}`, runId: 'run', workflowType: 'order', events: 17, open: false };
  return { history, ...run, build: 'current', status: 'pass', findings: [], exit: 0, ...overrides };
}

export function createFailure(history, overrides = {}) {
  return createResult(history, { status: 'nondeterministic', findings: [createFinding()], exit: 1, ...overrides });
}

export function createReport(results, overrides = {}) {
  return finalizeReport(
    { builds: [createBuild('current')], results, problems: [], expectations: [], durationMs: 1200, ...overrides },
    { allowEmpty: true },
  );
}

/** Two builds. Every `failureInterval` history fails, each in a way of its own. */
export function createLargeReport(histories, failureInterval = 2) {
  const results = Array.from({ length: histories }, (_, index) => {
    const history = `histories/run-${String(index).padStart(6, '0')}.json`;
    const findings = [createFinding({ message: `The build issues activity step${index}.` })];
    return [
      index % failureInterval === 0
        ? createFailure(history, { findings, blame: 'this-change' })
        : createResult(history),
      createResult(history, { build: 'main' }),
    ];
  });
  const main = createBuild('main', { role: 'baseline', origin: 'git main', packages: { long: ['5.0.0'] } });
  return createReport(results.flat(), { builds: [createBuild('current'), main] });
}

/** A check with `text` wherever a history, the code or the config can put some. */
export function createReportWithText(text) {
  const findings = [
    createFinding({
      message: text,
      fix: `${text}  ${text}`,
      sdkMessage: text,
      source: { file: text, line: 2, column: 1, excerpt: { start: 1, lines: [text, text] } },
      package: { name: text, version: text, file: text, line: 1 },
      timeline: [{ eventId: 5, recorded: text, replayed: text, marked: true }],
      differences: [{ path: text, recorded: text, replayed: text }],
    }),
  ];
  const named = { workflowId: text, runId: text, workflowType: text, markers: [{ id: text, deprecated: false }] };
  const old = `${text}-old`;
  return createReport(
    ['a', 'b'].flatMap((name) => [
      createFailure(text + name, { ...named, findings, blame: 'this-change' }),
      createResult(text + name, { ...named, build: old, expected: text }),
    ]),
    {
      builds: [
        createBuild('current', { warnings: [text], workflowTypes: [`${text}!`], packages: { [text]: [text] } }),
        createBuild(old, { role: 'baseline', origin: text }),
      ],
      problems: [{ code: 'unexpected', message: text, next: text }],
      expectations: [{ reason: text, selected: 1, accepted: 1, stale: false }],
      selection: { query: text, matching: 2, checked: 2, pinned: 0, gone: 0 },
    },
  );
}

/** A gated change: a plain rollback strands the run at its second point, and declining works. */
export function createRehearsalReport({ text = 'approved', upgrade = 'works', plainRollback = false } = {}) {
  const run = {
    scenario: text,
    outcome: 'finished',
    answers: [],
    failedTasks: [],
    markers: [],
    switchedGates: [],
    histories: [],
  };
  const stuck = { outcome: 'stuck', faults: [`Stuck: ${text}`], histories: ['stuck.json'] };
  const builds = { upgrade: ['main', 'current'], rollback: ['current', 'main'], decline: ['current', 'declining'] };
  const rehearsals = Object.keys(builds).flatMap((direction) =>
    [1, 2].map((index) => ({
      ...run,
      direction,
      builds: builds[direction],
      point: { index, waitingFor: `signal ${text}`, holds: [] },
      faults: [],
      warnings: [],
      ...(index === 2 && (direction === 'rollback' || (direction === 'upgrade' && upgrade === 'breaks'))
        ? stuck
        : { result: { type: 'completed', value: text } }),
    })),
  );
  const createVerdict = (status) => ({ status, faults: [] });
  return {
    version: 1,
    exit: upgrade === 'breaks' || plainRollback ? 1 : 0,
    from: 'main',
    to: 'current',
    declining: { build: 'declining', patches: [text], unreached: [] },
    verdict: {
      upgrade: createVerdict(upgrade),
      rollback: createVerdict('breaks'),
      decline: createVerdict('works'),
      'roll-forward': createVerdict('not-needed'),
    },
    demands: { plainRollback, strict: false },
    runs: [],
    rehearsals,
    skipped: [],
    replay: createReport(
      [
        (upgrade === 'breaks' ? createFailure : createResult)('stuck.json'),
        createFailure('stuck.json', { build: 'main' }),
      ],
      {
        builds: [createBuild('main', { origin: 'git main' }), createBuild('current')],
      },
    ),
    kept: [],
    problems: [],
    durationMs: 9000,
  };
}

export function createCounterexample(overrides = {}) {
  return {
    id: 'order-3f2a',
    status: 'nondeterministic',
    input: '{"total":5001}',
    events: ['reserve completes', 'poll completes (3 times)', 'ship fails'],
    findings: [createFinding()],
    ...overrides,
  };
}

/** A workflow type that passes, or that has the status of the first of `counterexamples`. */
export function createExploredWorkflow(workflowType, { counterexamples = [], ...overrides } = {}) {
  return {
    workflowType,
    build: 'current',
    baseline: 'main',
    status: counterexamples[0]?.status ?? 'pass',
    rollbackStatus: 'pass',
    runCount: overrides.skipped ? 0 : 920,
    pathCount: overrides.skipped ? 0 : 13,
    findings: counterexamples.flatMap(({ findings }) => findings),
    counterexamples,
    notes: [],
    exit: counterexamples.length > 0 ? 1 : 0,
    ...overrides,
  };
}

/** One line for each character of `coverage`: `x` executed, `-` not executed, `+` changed with no code, `.` context. */
export function createChangedFile(coverage, file = 'src/order.ts') {
  const lines = [...coverage].map((symbol, index) => ({
    line: index + 1,
    text: `  await step${index + 1}();`,
    changed: symbol !== '.',
    ...('x-'.includes(symbol) && { executed: symbol === 'x' }),
  }));
  return { build: 'current', file, lines };
}

export function createExplorationReport(workflows, { results = [], ...overrides } = {}) {
  const exit = Math.max(0, ...workflows.map((workflow) => workflow.exit));
  const exploration = { seed: 1, workflows, changedFiles: [], exit, ...overrides };
  const builds = [createBuild('current'), createBuild('main', { role: 'baseline', origin: 'git main' })];
  return { ...createReport(results, { builds }), exploration, exit: exploration.exit };
}

/** An exploration with `text` wherever the code or a generated value can put some. */
export function createExplorationReportWithText(text) {
  const counterexample = createCounterexample({ id: text, input: text, events: [text], file: text });
  const rollback = { counterexample, declined: { patchIds: [text], status: 'pass' } };
  return createExplorationReport(
    [
      createExploredWorkflow(text, {
        worker: text,
        counterexamples: [counterexample],
        notes: [text],
        rollbackStatus: 'failed',
        rollback,
      }),
      createExploredWorkflow(`${text}!`, { status: 'unchecked', reason: text, runCount: 0 }),
    ],
    { changedFiles: [{ build: 'current', file: text, lines: [{ line: 1, text, changed: true, executed: false }] }] },
  );
}
