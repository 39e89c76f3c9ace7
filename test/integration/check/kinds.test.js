// Kinds of change beyond fixtures/changes, recorded on a real server in each test run.
import fs from 'node:fs';
import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { operation, service, serviceHandler } from 'nexus-rpc';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startTestServer } from '../../dev-server.js';
import { createProject, getFixturePath, runCli, runCliJson, writeFiles } from '../../project.js';
import { getResultsByName, recordRuns, saveHistories, waitUntilClosed, waitUntilIdle } from '../../recorder.js';

const expectedKinds = JSON.parse(fs.readFileSync(getFixturePath('kinds/expected.json')));
const directory = createProject({
  from: getFixturePath('kinds'),
  files: {
    'after/replay-check.config.mjs': "export default { workflows: 'workflows.ts', ignore: ['audit:**.trace'] };",
  },
});
const afterDirectory = path.join(directory, 'after');
const AGAINST = ['--against', '../before', '--no-explore', '--no-continue', '--concurrency', '1'];
const OPEN_RUNS = [
  'localAddedBeforeWait',
  'timerRenumbered',
  'cancelAdded',
  'insertedBeforeWait',
  'patchedBeforeWait',
  'namedAfterRunId',
  'derivesFromInput',
];
const PATIENT = { name: 'Zebulon', ssn: '987-65-4321' };
const CUSTOM_RETRY_POLICY = { InitialIntervalInSeconds: '5s', MaximumIntervalCoefficient: 7, MaximumAttempts: 9 };
const environments = [];
let report;

async function startServer(options) {
  environments.push(await startTestServer({ namespace: 'shop', ...options }));
  return environments.at(-1);
}

async function driveRun(type, handle) {
  if (type === 'movedBeforeWait') {
    await waitUntilIdle(handle);
    await handle.signal('go');
  }
  await (OPEN_RUNS.includes(type) ? waitUntilIdle(handle) : waitUntilClosed(handle));
  // Between its child's start and end, this run is idle too.
  while (type === 'namedAfterRunId' && (await handle.fetchHistory()).events.length < 19) await waitUntilIdle(handle);
}

/** Resets the run to its last workflow task, and returns the new run's history. */
async function resetRun({ client, namespace }, workflowId, history) {
  const { runId } = await client.workflowService.resetWorkflowExecution({
    namespace,
    workflowExecution: { workflowId },
    workflowTaskFinishEventId: history.events.at(-1).eventId,
    requestId: crypto.randomUUID(),
  });
  return client.workflow.getHandle(workflowId, runId).fetchHistory();
}

beforeAll(async () => {
  const environment = await startServer({ searchAttributes: [{ name: 'Tier', type: 'KEYWORD' }] });
  await environment.createNexusEndpoint('billing', 'orders');
  const workerOptions = {
    workflowBundle: await bundleWorkflowCode({
      workflowsPath: path.join(directory, 'before/workflows.ts'),
      logger: new DefaultLogger('ERROR'),
    }),
    activities: Object.fromEntries(
      ['reserve', 'charge', 'ship', 'notify', 'lookup', 'audit'].map((name) => [name, async (input) => input]),
    ),
    nexusServices: [serviceHandler(service('billing', { quote: operation() }), { quote: async (_, input) => input })],
  };
  const createRun = (type) => ({
    type,
    drive: (handle) => driveRun(type, handle),
    ...(type === 'taskTimeoutCapped' && { workflowRunTimeout: '90s' }),
    ...(type.startsWith('derives') && { args: [PATIENT] }),
  });
  const types = [...Object.keys(expectedKinds), 'derivesFromInput', 'derivesId'];
  const { derivesFromInput, derivesId, ...histories } = await recordRuns(
    environment,
    workerOptions,
    types.map(createRun),
  );
  saveHistories(path.join(directory, 'histories'), histories);
  saveHistories(path.join(directory, 'private'), { derivesFromInput, derivesId });
  saveHistories(path.join(directory, 'other'), {
    reset: await resetRun(environment, 'namedAfterRunId', histories.namedAfterRunId),
  });

  const customEnvironment = await startServer({
    extraArgs: ['--dynamic-config-value', `history.defaultActivityRetryPolicy=${JSON.stringify(CUSTOM_RETRY_POLICY)}`],
  });
  const customHistories = await recordRuns(customEnvironment, workerOptions, [
    { type: 'ignoredPath', name: 'customRetry' },
  ]);
  for (const name of ['histories', 'other']) saveHistories(path.join(directory, name), customHistories);
  ({ report } = await runCliJson(afterDirectory, ['../histories', ...AGAINST]));
});
afterAll(() => Promise.all(environments.map((environment) => environment.teardown())));

test.each(Object.entries(expectedKinds))('%s: %s', (name, kind) => {
  const [finding] = getResultsByName(report)[name].findings;
  expect(finding?.kind ?? null).toBe(kind);
  expect(getResultsByName(report, 'baseline')[name].findings).toEqual([]);

  const lines = fs.readFileSync(path.join(afterDirectory, 'workflows.ts'), 'utf8').split('\n');
  const start = lines.indexOf(`export async function ${name}() {`);
  const offset = lines.slice(start, lines.indexOf('}', start)).findIndex((line) => line.endsWith('// here'));
  if (offset >= 0) expect(finding.source).toMatchObject({ file: 'workflows.ts', line: start + offset + 1 });
  if (kind) expect(finding.fix).toMatch(name === 'childFunctionRenamed' ? /keep function names/ : /patch/);
});

test('differences name the option or the path, with both values', () => {
  const getDifferences = (name) => getResultsByName(report)[name].findings[0].differences;
  expect(getDifferences('retryDropped')).toEqual([
    { path: 'options.retry.maximumAttempts', recorded: '3', replayed: '0' },
  ]);
  expect(getDifferences('failureChanged')).toEqual([
    { path: 'failure.type', recorded: '"Declined"', replayed: '"Refused"' },
  ]);
  expect(getDifferences('countsFromOne')).toEqual([{ path: 'input[0].page', recorded: '0', replayed: '1' }]);
});

describe('histories from other servers and SDK versions', () => {
  let results;
  beforeAll(async () => {
    const editHistory = (name, edit) => {
      const history = JSON.parse(fs.readFileSync(path.join(directory, `histories/${name}.json`)));
      for (const event of history.events)
        edit(event.workflowTaskCompletedEventAttributes ?? {}, event.workflowExecutionStartedEventAttributes ?? {});
      return JSON.stringify(history);
    };
    const setMetadata = (name, sdkMetadata) => editHistory(name, (task) => Object.assign(task, { sdkMetadata }));
    writeFiles(directory, {
      'other/noFlags.json': setMetadata('renamedInLoop', undefined),
      'other/noWorkflowId.json': editHistory('namedAfterRun', (_, start) => delete start.workflowId),
      'other/langFlag.json': setMetadata('defaultsSpelledOut', { langUsedFlags: [999], sdkVersion: '9.0.0' }),
      'other/coreFlag.json': setMetadata('defaultsSpelledOut', { coreUsedFlags: [1, 2, 3, 99], sdkVersion: '9.0.0' }),
      // Without flag 2, core does not expect the search attribute upsert that follows the patch marker.
      'other/unexplained.json': setMetadata('patchedBeforeWait', { coreUsedFlags: [1, 3] }),
    });
    results = getResultsByName(
      (await runCliJson(afterDirectory, ['../other', '--no-continue', '--concurrency', '1'])).report,
    );
  });

  test.each([
    ['noFlags', 'unsafe', [{ kind: 'rename-unnoticed' }]],
    ['noWorkflowId', 'pass', []],
    ['langFlag', 'failed', [{ kind: 'unknown-sdk-flag', fix: expect.stringContaining('9.0.0') }]],
    ['coreFlag', 'pass', [{ kind: 'unknown-core-flag', message: expect.stringMatching(/9\.0\.0.* flag 99,/) }]],
    ['unexplained', 'nondeterministic', [{ kind: 'nondeterminism', sdkMessage: expect.stringContaining('TMPRL1100') }]],
    ['reset', 'nondeterministic', [{ kind: 'step-id-changed', message: expect.stringContaining('a reset') }]],
    ['customRetry', 'pass', [{ kind: 'retry-policy-unset' }]],
  ])('%s is %s', (name, status, findings) => {
    expect(results[name]).toMatchObject({ status, findings });
  });

  test("with a baseline, a namespace's default retry policy is no finding", () => {
    expect(getResultsByName(report).customRetry).toMatchObject({ status: 'pass', findings: [] });
  });
});

test('nothing that the build derives from encrypted payloads is reported', async () => {
  const encoding = Buffer.from('binary/reversed').toString('base64');
  for (const file of fs.globSync(path.join(directory, 'private/*.json'))) {
    const history = JSON.parse(fs.readFileSync(file));
    const { input } = history.events[0].workflowExecutionStartedEventAttributes;
    const data = Buffer.from(JSON.stringify(PATIENT)).reverse().toString('base64');
    input.payloads = [{ metadata: { encoding }, data }];
    fs.writeFileSync(file, JSON.stringify(history));
  }
  writeFiles(afterDirectory, {
    'codec.cjs': `const decode = (payload) => Buffer.from(payload.metadata.encoding).toString() === 'binary/reversed'
        ? { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(payload.data).reverse() }
        : payload;
      const codec = { encode: async (payloads) => payloads, decode: async (payloads) => payloads.map(decode) };
      module.exports = { dataConverter: { payloadCodecs: [codec] } };`,
  });
  const args = ['../private', '--worker-options', 'codec.cjs', '--concurrency', '1'];
  const hidden = await runCliJson(afterDirectory, args);
  const shown = await runCliJson(afterDirectory, [...args, '--show-payloads']);
  const listFindings = (run) => run.report.results.flatMap(({ findings }) => findings);
  expect(listFindings(hidden).map(({ kind }) => kind)).toEqual(['step-unrecorded', 'input-changed', 'step-id-changed']);
  for (const derived of ['ZEBULON', 'visits.zebulon', 'memo ebulon', '987ms', '987654321'])
    expect(JSON.stringify(listFindings(shown))).toContain(derived);
  expect(JSON.stringify(listFindings(hidden))).not.toMatch(/ebulon|987/i);
});

test("a step inside a package names the package, and the nearest line of the user's code", async () => {
  writeFiles(afterDirectory, {
    'with-package/node_modules/pacer/package.json': '{ "name": "pacer", "version": "2.1.0" }',
    'with-package/node_modules/pacer/index.js':
      "const { sleep } = require('@temporalio/workflow');\nexports.paced = async (call) => {\n  await sleep(5);\n  return call();\n};\n",
    'with-package/workflows.ts':
      "import { paced } from 'pacer';\nimport { act } from '../../common';\nexport async function retryDropped() {\n  await paced(() => act.ship(1));\n}\n",
  });
  const args = ['../histories/retryDropped.json', '--workflows', 'with-package/workflows.ts'];
  const { stdout } = await runCli(afterDirectory, args);
  expect(stdout).toContain('with-package/workflows.ts:4, inside pacer 2.1.0 (index.js:3)');
});
