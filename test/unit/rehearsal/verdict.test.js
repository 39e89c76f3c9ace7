import { expect, test } from 'vitest';
import { computeRehearsalVerdict } from '../../../src/core/rehearsal/verdict.js';
import { renderRehearsalReport } from '../../../src/report/commands/rehearsal-text.js';

const BUILDS_BY_KIND = {
  from: ['old'],
  to: ['new'],
  upgrade: ['old', 'new'],
  rollback: ['new', 'old'],
  decline: ['new', 'declining'],
  'roll-forward': ['declining', 'new'],
};
const stuck = { outcome: 'stuck', failedTasks: [{ build: 'x', workflowType: 'order', message: 'TMPRL1100' }] };
const blocked = { outcome: 'unfinished', cause: 'blocked-activity', reason: 'No fake.' };
const blockedProblem = { code: 'real-activity-not-allowed', message: 'No fake.' };
const returns = (value) => ({ result: { type: 'completed', value } });

/** A rehearsal of one waiting point in which every run finishes, except as `runs` overrides it by trial kind. */
function rehearse({ runs = {}, activityFaults = [], plainRollback = false, strict = false, ...overrides }) {
  const trials = Object.entries(BUILDS_BY_KIND).map(([kind, builds]) => ({
    kind,
    histories: [],
    waitingHistories: [],
    scenarioRun: {
      ...{ scenario: 'approved', builds, outcome: 'finished', ...returns(1), answers: [], failedTasks: [] },
      ...{ switchedGates: [], activityCalls: [], runs: [], points: [], ...runs[kind] },
    },
    ...(builds.length > 1 && {
      point: { index: 1, waitingFor: 'activity charge', holds: [] },
      activityFaults: kind === 'upgrade' ? activityFaults : [],
    }),
  }));
  const observations = {
    ...{ from: 'old', to: 'new', trials, repeats: [], problems: [], unreachedPatches: [], canDecline: true },
    declining: { build: 'declining', patches: ['p'], unreached: overrides.unreachedPatches ?? [] },
    demands: { plainRollback, strict },
    replay: { builds: [], results: [], problems: [] },
    ...overrides,
  };
  const report = { ...observations, ...computeRehearsalVerdict(observations), skipped: [], kept: [] };
  return { ...report, text: renderRehearsalReport(report, { color: false, columns: 200 }).replace(/\s+/g, ' ') };
}

const mixed = { upgrade: { switchedGates: ['p'] } };

test.each([
  ['every direction works', {}, 0, 'is safe. A plain rollback works'],
  ['only declining rolls back', { runs: { rollback: stuck } }, 0, 'patchActivationCallback'],
  [
    'a required plain rollback breaks',
    { runs: { rollback: stuck }, plainRollback: true },
    1,
    'but a plain rollback breaks',
  ],
  ['no rollback works', { runs: { rollback: stuck, decline: stuck } }, 1, 'but no rollback works'],
  ["a run can't roll forward", { runs: { 'roll-forward': stuck } }, 1, 'but rolling forward after a rollback breaks'],
  ['a result matches neither build', { runs: { to: returns(2), upgrade: returns(3) } }, 1, 'is not safe'],
  ['a run mixes behaviour', { runs: mixed }, 0, 'executed a mix of old and new behaviour.'],
  ['a run mixes behaviour, with --strict', { runs: mixed, strict: true }, 1, 'but it does not pass --strict.'],
  ['no scenario reaches a new patch', { unreachedPatches: ['q'] }, 2, 'No scenario reaches the new patch q'],
  [
    "no scenario reaches a new patch, on an SDK that can't decline",
    { unreachedPatches: ['q'], declining: undefined, canDecline: false },
    2,
    'No scenario reaches the new patch q',
  ],
  [
    'the upgrade breaks, and a patch is unreached',
    { unreachedPatches: ['q'], runs: { upgrade: stuck } },
    1,
    'is not safe',
  ],
  ['an activity has no fake', { runs: { to: blocked, upgrade: blocked }, problems: [blockedProblem] }, 2, 'no verdict'],
  [
    'the upgrade breaks before an activity with no fake',
    { runs: { to: blocked, upgrade: blocked }, problems: [blockedProblem], activityFaults: ['Wrong input.'] },
    1,
    'is not safe',
  ],
  [
    'the upgrade breaks, and a scenario times out',
    { runs: { upgrade: stuck }, problems: [{ code: 'other' }] },
    2,
    'no verdict',
  ],
])('%s', (_, options, expectedExit, expectedText) => {
  const { exit, text, verdict } = rehearse(options);
  expect([exit, text]).toEqual([expectedExit, expect.stringContaining(expectedText)]);
  if (exit === 2) expect(Object.values(verdict).map(({ status }) => status)).not.toContain('works');
});

test('the terminal report names a broken waiting point once, and prints a repeated message once', () => {
  const { text } = rehearse({ runs: { upgrade: stuck, rollback: stuck } });
  expect([text.split('activity charge').length - 1, text.split('TMPRL1100').length - 1]).toEqual([1, 1]);
  expect(text).toContain('approved activity charge ✖ stuck [1] ✖ stuck [1]');
});
