import { beforeAll, describe, expect, test } from 'vitest';
import { rehearse } from '../../../dist/index.js';
import changesConfig from '../../../fixtures/scenarios/changes/replay-check.config.ts';
import { createProject, getFixturePath, runCliJson } from '../../project.js';
import { toScenarioFlags } from '../record/golden-files.js';
import { listBrokenPoints, listSwitches, runRehearsal } from './run-rehearsal.js';

const directory = createProject({ from: getFixturePath('scenarios/changes') });

describe('a rehearsal of one change to each workflow', () => {
  let report;
  let text;
  beforeAll(async () => {
    ({ report, text } = await runRehearsal(directory, [], 2));
  }, 600_000);

  test('fails, and names what it did not rehearse', () => {
    expect(report).toMatchObject({ exit: 1, problems: [], skipped: ['rare'], declining: { unreached: ['rare-case'] } });
  });

  test('reports a run that changes path midway', () => {
    const mixedResult = {
      matches: 'neither',
      switchedGates: ['wording'],
      faults: [expect.stringContaining('Its result differs')],
    };
    expect(listSwitches(report, 'midway', 'upgrade')).toMatchObject([
      { ...mixedResult, result: { value: ['old', 'new'] } },
      { ...mixedResult, point: { waitingFor: 'signal go' } },
      { matches: 'from', switchedGates: [], faults: [], warnings: [] },
    ]);
    expect(text).toContain('patched("wording") returned false, and later true in the same run.');
  });

  test('ignores values that vary between the runs of one build', () => {
    const outcomes = listSwitches(report, 'stamped').map(({ matches, faults, warnings }) => [
      matches,
      faults,
      warnings,
    ]);
    expect(outcomes).toEqual(Array(4).fill(['both', [], []]));
  });

  test('rolls forward a run that has one patch and was declined another', () => {
    const switches = listSwitches(report, 'twoGates');
    expect(switches.filter(({ builds }) => builds.join() === 'after,after-declining,after')).toMatchObject(
      Array(2).fill({ outcome: 'finished', markers: ['first'] }),
    );
    expect(switches.filter(({ faults }) => faults.length > 0).map(({ direction }) => direction)).toEqual(
      Array(3).fill('rollback'),
    );
  });

  test.each([
    ['units', 0, 'Its result differs from that of a run on before and from that of a run on after.'],
    ['swapped', 0, 'The waiting run does not replay on after (unsafe)'],
    ['surplus', 0, 'The waiting run does not replay on after (unsafe)'],
    ['renamed', 0, 'The run waits for a signal'],
    ['dropped', 0, 'after has no activity legacy'],
    ['throwing', 0, /stuck: .* A bug/],
    ['repeatedCall', 0, 'It repeats a call of activity echo'],
    ['skippedCall', 1, 'It skips a call of activity echo'],
    ['typedInput', 0, /pending activity debit does not fit .* on after: request must be .*, but is string/],
    [
      'untypedInput',
      0,
      /Activity credit fails on after with the input that was scheduled before the switch: .*undefined/,
    ],
    ['undefinedInput', 0, /of activity printLabel does not fit .*: address must be string, but is undefined/],
  ])('finds the upgrade fault of %s', (scenario, switchIndex, expected) => {
    expect(listSwitches(report, scenario, 'upgrade')[switchIndex].faults.join(' ')).toMatch(expected);
  });

  test('finds faults that no waiting point shows', () => {
    const findFault = (direction) => report.verdict[direction].faults.find(({ scenario }) => scenario === 'halfGated');
    expect(findFault('upgrade').message).toContain('A finished run of before does not replay on after');
    expect(findFault('decline').message).toContain('A new run on after-declining does not replay on before');
    expect(['upgrade', 'decline'].flatMap((direction) => listBrokenPoints(report, 'halfGated', direction))).toEqual([]);
  });
});

test('an upgrade whose pending input does not fit fails without running the real activity', async () => {
  const config = { ...changesConfig, realActivities: false, scenarios: { typedInput: { workflow: 'typedInput' } } };
  expect(await rehearse({ cwd: directory, config })).toMatchObject({
    exit: 1,
    problems: [{ code: 'real-activity-not-allowed' }],
    rehearsals: [{ direction: 'upgrade', faults: [expect.stringContaining('pending activity debit does not fit')] }],
    verdict: { upgrade: { status: 'breaks' }, rollback: { status: 'incomplete' } },
  });
});

test('children, continued runs, updates and function steps are switched at each of their waits', async () => {
  const args = ['--from', 'current', '--to', 'next', ...toScenarioFlags('family', 'scripted', 'cancelled')];
  const { report } = await runRehearsal(createProject({ from: getFixturePath('scenarios') }), args);
  const points = (name) =>
    report.rehearsals
      .filter(({ scenario, direction }) => scenario === name && direction === 'upgrade')
      .map(({ point }) => point.waitingFor);
  expect(points('family')).toEqual(['signal go', 'activity echo']);
  expect(points('scripted')).toEqual([
    'function',
    'activity echo',
    'function',
    'activity echo',
    'signal done',
    'signal done',
  ]);
  expect(new Set(report.rehearsals.map(({ matches }) => matches))).toEqual(new Set(['both']));
  expect(report.exit).toBe(0);
});

test("a plugin's activities, codec and client options are used, and what came through the codec is not shown", async () => {
  const options = `
    const flip = (payloads) => payloads.map((it) => ({ ...it, data: Buffer.from(it.data ?? []).map((byte) => byte ^ 42) }));
    const codec = { encode: async (payloads) => flip(payloads), decode: async (payloads) => flip(payloads) };
    const withCodec = (options) => ({
      ...options,
      dataConverter: { payloadCodecs: [...(options.dataConverter?.payloadCodecs ?? []), codec] },
    });
    const start = (input, next) => next({ ...input, options: { ...input.options, args: ['lookUp'] } });
    const plugin = {
      name: 'vault',
      configureWorker: (options) => withCodec({ ...options, activities: { lookUp: async () => 'hunter2' } }),
      configureClient: (options) => withCodec({ ...options, interceptors: { workflow: [{ start }] } }),
    };
    export default { plugins: [plugin] };`;
  const config = `export default {
    workflows: 'workflows.ts',
    workerOptions: 'options.mjs',
    builds: { a: {}, b: {} },
    realActivities: ['lookUp'],
    scenarios: {
      secret: { workflow: 'call' },
      leaky: { workflow: 'call', steps: [{ run: () => Promise.reject(new Error('hunter2')), during: 'lookUp' }] },
    },
  };`;
  const files = { 'options.mjs': options, 'replay-check.config.ts': config };
  const vault = createProject({ from: getFixturePath('scenarios'), files });
  const hidden = await runRehearsal(vault, ['--from', 'a']);
  expect(hidden.report.rehearsals).toMatchObject(Array(2).fill({ result: { type: 'completed' }, matches: 'both' }));
  expect(hidden.report.problems).toMatchObject([{ message: expect.stringMatching(/leaky .* --show-payloads/) }]);
  expect(hidden.text).toContain('there is no verdict');
  expect(JSON.stringify(hidden)).not.toContain('hunter2');
  expect(hidden.report.exit).toBe(2);

  const { report } = await runCliJson(vault, [
    'record',
    '--build',
    'a',
    ...toScenarioFlags('secret'),
    '--show-payloads',
  ]);
  expect(report).toMatchObject({ exit: 0, runs: [{ result: { value: 'hunter2' } }] });
});
