// Several builds in one check: derived builds, the matrix, and expectations.
import { describe, expect, test, vi } from 'vitest';
import { check, render } from '../../../dist/index.js';
import { getFixturePath, getSharedProject, SHARED_CACHE_ENV } from '../../project.js';

const cwd = getSharedProject({ from: getFixturePath('changes') });
vi.stubEnv('REPLAY_CHECK_CACHE_DIR', SHARED_CACHE_ENV.REPLAY_CHECK_CACHE_DIR);

const runCheck = (config, options) =>
  check({
    cwd,
    config: { workflows: 'after/workflows.ts', ...config },
    concurrency: 1,
    explore: false,
    continue: false,
    ...options,
  });
const listCells = ({ results }) =>
  results.map(({ workflowType, build, status, exit }) => `${workflowType} ${build} ${status} ${exit}`);

describe('derived builds', () => {
  const config = {
    histories: 'histories/{gateAdded,gateDeprecated}.json',
    baseline: 'old',
    builds: {
      current: {},
      ungated: { ungate: ['added'], informational: true },
      rollback: { declinePatches: ['added'] },
      old: { workflows: 'before/workflows.ts' },
    },
  };

  test('ungate shows that a patch is needed, and a declining build replays as its parent does', async () => {
    const report = await runCheck(config);
    expect(listCells(report).slice(0, 4)).toEqual([
      'gateAdded current pass 0',
      'gateAdded ungated nondeterministic 0',
      'gateAdded rollback pass 0',
      'gateAdded old pass 0',
    ]);
    expect(report.builds.map(({ role }) => role)).toEqual(['checked', 'informational', 'checked', 'baseline']);
    expect(report.exit).toBe(0);
  });

  test('the matrix labels the declining build, and the builds option selects columns', async () => {
    const text = await render(await runCheck(config, { builds: ['rollback'] }));
    expect(text).toMatch(/histories\/ +rollback \(= parent\) +old\ngateAdded.json +✔ pass +✔ pass/);
    expect(text).toContain('`replay-check rehearse`');
    expect(text).not.toContain('ungated');
  });

  test('a baseline that cannot be built exits 2, and the other builds still report', async () => {
    const report = await runCheck(config, { builds: ['current'], against: 'histories' });
    expect(listCells(report).slice(0, 2)).toEqual(['gateAdded current pass 0', 'gateAdded baseline error 2']);
    expect(report.exit).toBe(2);
  });
});

test('an expectation accepts its result, and one that no longer occurs fails the check', async () => {
  const histories = 'histories/{gateRemoved,refactored}.json';
  const matching = { build: 'current', marker: 'removed', status: 'nondeterministic', reason: 'drained first' };
  const stale = { history: 'histories/refactored.json', status: 'failed', reason: 'it used to throw' };
  expect(await runCheck({ histories, expect: [matching] })).toMatchObject({
    exit: 0,
    results: [{ status: 'nondeterministic', expected: matching.reason, exit: 0 }, { status: 'pass' }],
  });
  expect(await runCheck({ histories, expect: [matching, stale] })).toMatchObject({
    exit: 1,
    expectations: [{ stale: false }, { reason: stale.reason, stale: true }],
  });
});
