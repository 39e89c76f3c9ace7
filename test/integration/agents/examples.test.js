// The examples in fixtures/agents, on the published plugin. One file, so that they share their installs.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { check, EventStream } from '../../../dist/index.js';
import { resolveDevServerPath } from '../../dev-server.js';
import { createProject, getFixturePath, REPOSITORY_ROOT, runCli, runCliJson, writeFiles } from '../../project.js';

const PATCH_ID = 'openai-agents.forward-agent-hooks';
// Each replay process loads a large bundle, so one for each build is cheapest.
const SINGLE_PROCESS = ['--concurrency', '1'];
const REPLAY_ONLY = ['--no-explore', '--no-continue', ...SINGLE_PROCESS];
/** Adds slow variants of cases that the default run also has. */
const IS_EXHAUSTIVE = Boolean(process.env.EXHAUSTIVE);
const INSTALL_TIMEOUT_MS = 400_000;
// A copy that other tests can't change meanwhile.
const root = createProject({ modules: null });
const getExamplePath = (name) => path.join(root, 'fixtures/agents', name);

function writeMisconfiguredBuilds() {
  const plugin =
    "import { OpenAIAgentsPlugin } from '@temporalio/openai-agents';\nconst plugins = [new OpenAIAgentsPlugin({ modelProvider: {} })];";
  const builds = { 'no-plugin': 'bare.ts', 'no-conditions': 'plugin.ts', exporting: 'exporting.mts' };
  writeFiles(getExamplePath('misconfigured'), {
    'bare.ts': `const webpackConfigHook = (item) => ({ ...item, resolve: { ...item.resolve, conditionNames: ['require', 'browser', 'default'] } });
      export default { bundlerOptions: { webpackConfigHook } };`,
    'plugin.ts': `${plugin}\nexport default { plugins };`,
    'exporting.mts': `import '@openai/agents';\n${plugin}
      import { agentsWorkerOptions } from 'replay-check/openai-agents';
      export default { plugins, bundlerOptions: agentsWorkerOptions({ plugins }).bundlerOptions };`,
    'replay-check.config.mjs': `export default ${JSON.stringify({
      workflows: 'hooks/workflows.ts',
      builds: Object.fromEntries(
        Object.entries(builds).map(([name, file]) => [name, { folder: '..', workerOptions: `misconfigured/${file}` }]),
      ),
    })};`,
  });
}

/** The builds of the main example and of the upgrades example, with no histories and no scenarios. */
function writeExplorationConfigs() {
  const base = { folder: '..', workerOptions: 'worker-options.ts' };
  const gated = { ...base, workerOptions: 'hooks/gated.ts' };
  const formatConfig = (workflows, builds) =>
    `export default ${JSON.stringify({ workflows, baseline: 'main', builds: { main: base, ...builds } })};`;
  writeFiles(getExamplePath('explore-hooks'), {
    'workflows.ts': `import { defineQuery, setHandler } from '@temporalio/workflow';
      import { lookUp } from '../hooks/workflows';
      export { lookUp };
      export async function lookUpWithQuery() {
        setHandler(defineQuery('isReady'), () => true);
        return await lookUp({ listeners: true });
      }`,
    'replay-check.config.mjs': formatConfig('explore-hooks/workflows.ts', {
      gated,
      ungated: { ...gated, ungate: [PATCH_ID] },
    }),
  });
  writeFiles(getExamplePath('explore-upgrade'), {
    'replay-check.config.mjs': formatConfig('upgrades/workflows.ts', {
      'core-0.20': { ...base, packages: { '@openai/agents-core': '0.20.0' } },
    }),
  });
}

beforeAll(async () => {
  for (const name of ['fixtures/agents', 'histories', 'replay-check.config.ts'])
    fs.cpSync(path.join(REPOSITORY_ROOT, name), path.join(root, name), { recursive: true });
  // Every file is written before the first install, so that all tests share it.
  writeMisconfiguredBuilds();
  writeExplorationConfigs();
  await resolveDevServerPath();
});

/** "main/listeners.waiting" for histories/agent-hooks/main/listeners.waiting.1a2b3c.json. */
const getShortName = (file) =>
  file
    .split('/')
    .slice(-2)
    .join('/')
    .replace(/\.\w{6}\.json$/, '');
const indexResults = (report, build) =>
  Object.fromEntries(
    report.results.filter((item) => item.build === build).map((item) => [getShortName(item.history), item]),
  );
const listWithStatus = (report, build, status) =>
  Object.keys(indexResults(report, build))
    .filter((name) => indexResults(report, build)[name].status === status)
    .sort();
const listStatuses = (report, build) => Object.values(indexResults(report, build)).map(({ status }) => status);

describe('agent hooks', { timeout: INSTALL_TIMEOUT_MS }, () => {
  let report;
  const agentEvents = [];
  beforeAll(async () => {
    const events = new EventStream();
    events.subscribeAll((event) => event.sessionId && agentEvents.push(event));
    report = await check({ cwd: root, events, explore: false, continue: false, concurrency: 1 });
  }, INSTALL_TIMEOUT_MS);

  test('13 histories meet the expectations on four builds', () => {
    const unmarked = [
      'main-to-gated/listeners.at-waiting',
      'main-to-gated/plain.at-waiting',
      'main/listeners',
      'main/listeners.waiting',
      'main/plain',
      'main/plain.waiting',
      'rollback/listeners',
    ];
    expect(report.exit).toBe(0);
    expect(listWithStatus(report, 'gated', 'pass')).toHaveLength(13);
    expect(report.results).toHaveLength(4 * 13);
    expect(listWithStatus(report, 'main', 'pass')).toEqual(unmarked);
    expect(listWithStatus(report, 'main', 'nondeterministic')).toHaveLength(6);
    expect(listWithStatus(report, 'ungated', 'pass')).toEqual([unmarked[1], ...unmarked.slice(3, 6)]);
    expect(listWithStatus(report, 'ungated', 'nondeterministic')).toHaveLength(9);
    for (const { control } of report.builds)
      expect(control).toMatchObject({ step: 'fetchValue', status: 'nondeterministic' });
    expect(report.builds[0].packages).toMatchObject({
      '@temporalio/openai-agents': ['1.23.0'],
      '@openai/agents-core': [expect.stringMatching(/^0\.11\./)],
    });
  });

  test('the finding names the turn', () => {
    const [finding] = indexResults(report, 'ungated')['main/listeners'].findings;
    expect(finding.message).toMatch(/^turn 2 was never recorded/);
    expect(finding.timeline.at(-1).replayed).toBe('turn 2, step 1: model call small');
  });

  test('each turn, step and tool call starts and ends once, however many builds replay it', () => {
    const listEvents = (name) => agentEvents.filter(({ history }) => getShortName(history) === name);
    const formatEvents = (name) =>
      listEvents(name).map(({ type, turn, step, tool, finished }) =>
        [type, turn, step, tool, finished].filter((item) => item !== undefined).join(' '),
      );
    expect(formatEvents('gated/listeners')).toEqual([
      'turn.started 1',
      'step.started 1 1',
      'tool.started 1 1 fetchValue',
      'tool.ended 1 1 fetchValue true',
      'step.ended 1 1 true',
      'step.started 1 2',
      'step.ended 1 2 true',
      'turn.ended 1 true',
      'turn.started 2',
      'step.started 2 1',
      'step.ended 2 1 true',
      'turn.ended 2 true',
    ]);
    expect(formatEvents('main/plain.waiting').slice(3)).toEqual([
      'tool.ended 1 1 fetchValue false',
      'step.ended 1 1 false',
      'turn.ended 1 false',
    ]);
    const { history, workflowId } = indexResults(report, 'main')['main/plain'];
    const { events } = JSON.parse(fs.readFileSync(path.join(root, history)));
    const scheduled = events.find((event) => event.activityTaskScheduledEventAttributes);
    expect(listEvents('main/plain')[0].sessionId).toBe(workflowId);
    expect(Math.abs(Date.parse(listEvents('main/plain')[0].timestamp) - Date.parse(scheduled.eventTime))).toBeLessThan(
      2,
    );
  });

  test('the rehearsal upgrades waiting runs and rolls them back', async () => {
    const { report, exitCode } = await runCliJson(root, [
      'rehearse',
      '--scenario',
      'listeners',
      '--from',
      'main',
      '--to',
      'gated',
    ]);
    const findAtHold = (direction) =>
      report.rehearsals.find((item) => item.direction === direction && item.point.holds.includes('waiting'));
    const oldPath = {
      outcome: 'finished',
      markers: [],
      failedTasks: [],
      result: { value: { answers: ['The value is 42.'], heard: [] } },
    };
    expect(exitCode).toBe(0);
    expect(findAtHold('upgrade')).toMatchObject({ builds: ['main', 'gated'], ...oldPath });
    expect(report.runs.find(({ role }) => role === 'declining')).toMatchObject({ builds: ['rollback'], ...oldPath });
    expect(findAtHold('decline')).toMatchObject({
      builds: ['gated', 'rollback'],
      outcome: 'finished',
      markers: [PATCH_ID],
    });
    expect(findAtHold('decline').result.value).toEqual({
      answers: ['The value is 42.', 'In short: It is 42.'],
      heard: ['Finder agent_start', 'Finder agent_tool_start', 'Finder agent_tool_end', 'Finder agent_end'],
    });
    expect(report.verdict).toMatchObject({ rollback: { status: 'breaks' }, decline: { status: 'works' } });
  });

  test.runIf(IS_EXHAUSTIVE)(
    'between two turns the hooks switch on midway, for the target of a handoff too',
    async () => {
      const { report } = await runCliJson(getExamplePath('midway'), ['rehearse', '--from', 'main', '--to', 'gated']);
      const run = report.rehearsals.find(
        ({ direction, point }) => direction === 'upgrade' && point.holds.includes('paused'),
      );
      expect(run).toMatchObject({ outcome: 'finished', switchedGates: [PATCH_ID], matches: 'neither' });
      expect(run.result.value).toEqual({
        first: [],
        second: ['Desk agent_start', 'Desk agent_handoff', 'Summarizer agent_start', 'Summarizer agent_end'],
      });
    },
  );
});

describe('agents run as written', { timeout: INSTALL_TIMEOUT_MS }, () => {
  let results;
  beforeAll(async () => {
    results = indexResults((await runCliJson(getExamplePath('as-written'), REPLAY_ONLY)).report, 'as-written');
  }, INSTALL_TIMEOUT_MS);
  const getFinding = (name) => results[`published/${name}`].findings[0];

  test("an agent keeps its own model, and a nested one gets its parent's settings", () => {
    expect(results['published/own-model'].status).toBe('changed');
    expect(getFinding('own-model').message).toMatch(/^turn 1, step 1: the model changed from large to small\./);
    expect(results['published/nested-settings'].status).toBe('changed');
    expect(getFinding('nested-settings').message).toMatch(/^turn 1, step 1 › nested agent expert, step 1: /);
    expect(getFinding('nested-settings').differences.map(({ path }) => path)).toEqual([
      'options.startToCloseTimeout',
      'input[0].request.systemInstructions',
      'input[0].request.modelSettings.temperature',
    ]);
  });

  test('runs that a nested approval or failure ended no longer end there', () => {
    expect(getFinding('nested-approval')).toMatchObject({
      kind: 'ends-differently',
      message: expect.stringContaining('keeps waiting'),
    });
    expect(getFinding('nested-failure')).toMatchObject({
      kind: 'step-added',
      source: { file: 'layers/as-written.ts' },
    });
    // The plugin's interceptor only passed the call on.
    expect(getFinding('nested-failure').package).toBeUndefined();
  });

  test.runIf(IS_EXHAUSTIVE)('live, the approved run resumes, and the failure goes back to the model', async () => {
    const { report, exitCode } = await runCliJson(getExamplePath('as-written'), [
      'record',
      '--check',
      '--build',
      'as-written',
    ]);
    expect(exitCode).toBe(0);
    expect(report.runs.map(({ result }) => result.value)).toEqual([
      'The expert says: The value is 42.',
      expect.stringMatching(/^The expert says: An error occurred while running the tool/),
    ]);
  });

  test("a tool made outside workflow code shows the runner's error", () => {
    expect(results['published/shared-tool'].status).toBe('nondeterministic');
    expect(getFinding('shared-tool').message).toContain("The tool 'expert' was made outside workflow code.");
  });
});

test.runIf(IS_EXHAUSTIVE)(
  'turn events pass through a sink, and not as activities',
  { timeout: INSTALL_TIMEOUT_MS },
  async () => {
    const env = { TURN_EVENTS: path.join(createProject(), 'events.jsonl') };
    const { report } = await runCliJson(
      getExamplePath('turn-events'),
      ['--build', 'sink', '--build', 'activities', '--no-against', ...REPLAY_ONLY],
      { env },
    );
    expect(listStatuses(report, 'sink')).toEqual(['pass', 'pass']);
    expect(listStatuses(report, 'activities')).toEqual(['nondeterministic', 'nondeterministic']);
    expect(fs.existsSync(env.TURN_EVENTS)).toBe(false);

    await runCli(getExamplePath('turn-events'), ['record', '--check', '--build', 'sink'], { env });
    const live = fs.readFileSync(env.TURN_EVENTS, 'utf8').trim().split('\n').map(JSON.parse);
    expect(live.map(({ type }) => type)).toEqual(['turn.started', 'turn.ended', 'turn.started', 'turn.ended']);
  },
);

test('upgrades of the plugin, of agents-core and of timing', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const file = path.join(createProject(), 'report.json');
  const { stdout, exitCode } = await runCli(getExamplePath('upgrades'), [
    ...(IS_EXHAUSTIVE ? [] : ['--build', 'current', '--build', 'core-0.20', '--build', 'slow-start']),
    ...REPLAY_ONLY,
    '--reporter',
    'terminal',
    '--reporter',
    `json=${file}`,
  ]);
  const report = JSON.parse(fs.readFileSync(file));
  expect(exitCode).toBe(1);
  const builds = Object.fromEntries(report.builds.map((build) => [build.name, build]));
  for (const name of ['current', 'core-0.20', 'slow-start']) expect(builds[name].sdk).toBe('1.23.0');
  expect(listWithStatus(report, 'current', 'pass')).toHaveLength(6);
  if (IS_EXHAUSTIVE) {
    // A plugin override also selects its SDK version.
    expect(builds.previous).toMatchObject({
      sdk: '1.22.0',
      packages: { '@temporalio/workflow': ['1.22.0'], '@temporalio/common': ['1.22.0'] },
    });
    expect(listWithStatus(report, 'previous', 'pass')).toHaveLength(6);
  }
  // An override outside a peer range replaces every copy.
  expect(builds['core-0.20'].packages['@openai/agents-core']).toEqual(['0.20.0']);
  expect(listWithStatus(report, 'core-0.20', 'nondeterministic')).toEqual([
    'current/mixedTools',
    'previous/mixedTools',
  ]);
  expect(listWithStatus(report, 'core-0.20', 'pass')).toHaveLength(4);
  expect(stdout).toMatch(/Packages that differ from current[^✖]*@openai\/agents-core +0\.11\.\d+ → 0\.20\.0/);
  expect(listWithStatus(report, 'slow-start', 'unsafe')).toEqual(['current/twoAgents', 'previous/twoAgents']);
});

test('each misconfiguration of the plugin is reported with its fix', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const { report } = await runCliJson(getExamplePath('misconfigured'), [
    path.join(root, 'histories/agent-hooks/rollback'),
    ...REPLAY_ONLY,
  ]);
  expect(report.results.map(({ status, findings }) => [status, findings[0]?.fix])).toEqual([
    ['error', expect.stringContaining('the bundler was not given the plugin')],
    ['error', expect.stringContaining('resolve.conditionNames')],
    ['pass', undefined],
  ]);
  expect(report.builds[2].warnings).toEqual([expect.stringMatching(/trace export.*agentsWorkerOptions/)]);
});

test('explain shows handoffs, nested agents and streamed calls, with no build', async () => {
  const runExplain = async (pattern) => (await runCli(getFixturePath('agents'), ['explain', pattern])).stdout;
  expect(await runExplain('turn-events/histories/published/chat.??????.json')).toMatch(
    /turn 1, step 1: the model calls tool fetchValue[\s\S]*turn 2, step 1: streamed model call small/,
  );
  expect(await runExplain('midway/histories/main-to-gated/*.at-paused.*')).toMatch(
    /turn 2, step 1: the model hands off by transfer_to_Summarizer[\s\S]*turn 2, step 2: the model answers/,
  );
  expect(await runExplain('upgrades/histories/current/mixedTools.*')).toContain(
    'turn 1, step 1: the model calls nested agent expert, calls tool double, calls tool fetchValue',
  );
});

describe('exploration with no history', { timeout: INSTALL_TIMEOUT_MS }, () => {
  const explore = (name, args) =>
    runCliJson(getExamplePath(name), ['explore', '--no-continue', ...SINGLE_PROCESS, ...args]);

  async function exploreHooks(args) {
    const { report, exitCode } = await explore('explore-hooks', args);
    expect(report.results).toEqual([]);
    const [gated, ungated] = report.exploration.workflows;
    expect(gated).toMatchObject({ build: 'gated', status: 'pass', rollback: { declined: { status: 'pass' } } });
    expect(ungated.findings[0].message).toMatch(/^turn 2 was never recorded/);
    return { ungated, exitCode };
  }

  test('finds the ungated build, and passes the gated build', async () => {
    const { ungated, exitCode } = await exploreHooks(['--workflow-type', 'lookUpWithQuery', '--runs', '40']);
    expect([exitCode, ungated.status, ungated.findings[0].kind]).toEqual([1, 'nondeterministic', 'step-added']);
  });

  // The second turn starts in the task that closed the run, and only a query replays that task.
  test.runIf(IS_EXHAUSTIVE)('also finds the input that enables the listeners', async () => {
    const { ungated } = await exploreHooks(['--workflow-type', 'lookUp']);
    expect(ungated.counterexamples[0]).toMatchObject({
      status: 'changed',
      input: '{"listeners":true}',
      findings: [{ kind: 'closed-run-differs' }],
    });
  });

  test('finds that agents-core 0.20 reorders parallel tool calls', async () => {
    const { report, exitCode } = await explore('explore-upgrade', ['--workflow-type', 'mixedTools', '--runs', '60']);
    const [{ status, counterexamples }] = report.exploration.workflows;
    expect([exitCode, status]).toEqual([1, 'nondeterministic']);
    expect(counterexamples[0].events[0]).toMatch(/ calls .* and /);
    expect(counterexamples[0].findings[0].kind).toBe('steps-reordered');
  });
});
