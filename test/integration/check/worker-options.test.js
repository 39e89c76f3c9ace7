// Plugins, codecs, external storage, converters, interceptors and bundles, and the errors when one is missing.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startTestServer } from '../../dev-server.js';
import { createProject, getFixturePath, runCli, runCliJson, writeFiles } from '../../project.js';
import { getResultsByName, recordRuns, saveHistories } from '../../recorder.js';

const INTERCEPTOR = `const { sleep } = require('@temporalio/workflow');
exports.interceptors = () => ({ inbound: [{ execute: async (input, next) => { await sleep(1); return next(input); } }] });`;

/** Checks all `builds` in one run of the CLI. */
function checkBuilds(directory, builds, args, options) {
  writeFiles(directory, { 'builds.mjs': `export default ${JSON.stringify({ builds })};` });
  return runCliJson(directory, [...args, '--config', 'builds.mjs', '--concurrency', '1'], options);
}

describe('with encoded payloads', () => {
  const SECRET = 'card-4111-marked';
  const EDITS = ['input', 'thrown', 'failed', 'id'];
  // Once IS_EDITED is true, each run behaves differently in the way that its workflow id names.
  const WORKFLOWS = `import * as wf from '@temporalio/workflow';
const IS_EDITED = false;
const act = wf.proxyActivities<any>({ startToCloseTimeout: '1m' });
const { audit } = wf.proxySinks<any>();
export const receipt = async () => {};
export async function pay(card: string) {
  const { workflowId } = wf.workflowInfo();
  const edit = IS_EDITED && workflowId;
  audit.note(card);
  if (IS_EDITED) console.log(card);
  if (edit === 'thrown') throw new Error('declined ' + card + ' as ' + card.toUpperCase().slice(2, 14));
  if (edit === 'failed') throw wf.ApplicationFailure.nonRetryable('declined ' + card.slice(3));
  await act.charge(edit === 'input' ? { card: card + '!', amount: 6 } : { card, amount: 5 });
  await wf.executeChild(receipt, { workflowId: workflowId + '-receipt-' + (edit === 'id' ? card : card.length) });
}`;
  // The key depends on the context, as it may with a key service.
  const CONVERTER = `const fs = require('node:fs');
const { ExternalStorage, StorageDriverClaim } = require('@temporalio/common');
const mask = (data, { workflowId, operation }) => Buffer.from(data ?? []).map((byte) => byte ^ (workflowId ?? operation).length ^ 0x55);
const codec = {
  encode: async (payloads, context) => payloads.map((payload) => ({ metadata: { encoding: Buffer.from('binary/masked'), inner: Buffer.from(JSON.stringify(Object.entries(payload.metadata).map(([key, value]) => [key, [...value]]))) }, data: mask(payload.data, context) })),
  decode: async (payloads, context) => payloads.map(({ metadata, data }) => {
    if (!metadata.inner) return { metadata, data };
    return { metadata: Object.fromEntries(JSON.parse(new TextDecoder().decode(metadata.inner)).map(([key, value]) => [key, Buffer.from(value)])), data: mask(data, context) };
  }),
};
const driver = {
  name: 'disk',
  type: 'disk',
  store: async (_, payloads) => payloads.map((payload) => {
    const key = crypto.randomUUID();
    fs.writeFileSync(__dirname + '/blob-' + key, require('node:v8').serialize({ metadata: payload.metadata, data: payload.data }));
    return new StorageDriverClaim({ key });
  }),
  retrieve: async (_, claims) => claims.map(({ claimData }) => require('node:v8').deserialize(fs.readFileSync(__dirname + '/blob-' + claimData.key))),
};
const createStorage = (overrides) => new ExternalStorage({ drivers: [{ ...driver, ...overrides }], payloadSizeThreshold: 1000 });
module.exports = { codec, createStorage, dataConverter: { payloadCodecs: [codec], externalStorage: createStorage() } };`;
  const createOptions = (dataConverter) => `import fs from 'node:fs';
import { Runtime } from '@temporalio/worker';
import { codec, createStorage, dataConverter } from './converter.cjs';
Runtime.install({});
console.log('loading the options');
const recordCall = (name: string) => () => fs.writeFileSync('called-' + name, '');
export default async () => ({
  connection: { plugins: [{ name: 'pacing', configureWorker: (options) => ({ ...options, interceptors: { workflowModules: [require.resolve('./interceptor.js')] } }) }] },
  activities: { charge: recordCall('activity') },
  sinks: { audit: { note: { fn: recordCall('sink'), callDuringReplay: true } } },
  plugins: [{ name: 'encryption', configureWorker: (options) => ({ ...options, dataConverter: ${dataConverter} }) }],
});`;

  const directory = createProject({
    files: {
      'recorded.ts': WORKFLOWS,
      'workflows.ts': WORKFLOWS.replace('IS_EDITED = false', 'IS_EDITED = true'),
      'converter.cjs': CONVERTER,
      'interceptor.js': INTERCEPTOR,
      'options.ts': createOptions('dataConverter'),
      'no-codec.ts': createOptions('{}'),
      'wrong-key.ts': createOptions(
        "{ ...dataConverter, payloadCodecs: [{ ...codec, decode: async () => { throw new Error('bad key'); } }] }",
      ),
      'storage-down.ts': createOptions(
        "{ ...dataConverter, externalStorage: createStorage({ retrieve: async () => { throw new Error('access denied'); } }) }",
      ),
    },
  });
  const FLAGS = ['--workflows', 'workflows.ts', '--worker-options', 'options.ts'];
  let env;
  let run;
  let results;

  beforeAll(async () => {
    env = await startTestServer();
    const { dataConverter, codec } = createRequire(import.meta.url)(path.join(directory, 'converter.cjs'));
    const histories = await recordRuns(
      env,
      {
        workflowsPath: path.join(directory, 'recorded.ts'),
        activities: { charge: async (input) => input },
        dataConverter,
        interceptors: { workflowModules: [path.join(directory, 'interceptor.js')] },
      },
      [
        ...['unchanged', 'nexus', ...EDITS].map((name) => ({ type: 'pay', name, args: [SECRET] })),
        { type: 'pay', name: 'stored', args: ['x'.repeat(5000)] },
      ],
      new Client({ connection: env.connection, dataConverter }),
    );
    // The dev server does not propagate a Nexus context, so this history is edited to what the SDK would encode.
    const { events } = histories.nexus;
    const nexusContext = { endpoint: 'payments', service: 'billing', operation: 'pay' };
    events[0].workflowExecutionStartedEventAttributes.propagatedNexusSerializationContext = nexusContext;
    const result = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('"paid"') };
    events.at(-1).workflowExecutionCompletedEventAttributes.result.payloads = await codec.encode(
      [result],
      nexusContext,
    );
    saveHistories(path.join(directory, 'histories'), histories);

    const builds = ['options', 'no-codec', 'wrong-key', 'storage-down'].map((name) => [
      name,
      { workflows: 'workflows.ts', workerOptions: `${name}.ts` },
    ]);
    // The options must load without module.register, which Node 26 deprecates.
    const options = { env: { NODE_OPTIONS: '--throw-deprecation' } };
    run = await checkBuilds(directory, Object.fromEntries(builds), ['histories'], options);
    results = getResultsByName(run.report, 'options');
  });
  afterAll(() => env?.teardown());

  test('the plugins of the worker and of its connection apply, and no activity or sink is called', () => {
    expect(run.report.builds[0].plugins).toEqual(['encryption', 'pacing']);
    expect(results.unchanged).toMatchObject({ status: 'pass', findings: [] });
    expect(fs.readdirSync(directory).filter((name) => name.startsWith('called-'))).toEqual([]);
  });

  test('payloads in external storage are retrieved and compared', () => {
    expect(fs.statSync(path.join(directory, 'histories/stored.json')).size).toBeLessThan(20_000);
    expect(fs.readdirSync(directory).filter((name) => name.startsWith('blob-')).length).toBeGreaterThan(2);
    expect(results.stored).toMatchObject({ status: 'pass', findings: [] });
  });

  test.each([
    ['no-codec', 'unchanged', '"binary/masked"'],
    ['no-codec', 'stored', /external storage|"binary\/masked"/],
    ['wrong-key', 'unchanged', 'bad key'],
    ['storage-down', 'stored', /external storage.*access denied/],
  ])('%s is an error for the history %s', (build, name, message) => {
    expect(getResultsByName(run.report, build)[name]).toMatchObject({
      status: 'error',
      findings: [{ kind: 'missing-codec', message: expect.stringMatching(message) }],
    });
    expect(run.exitCode).toBe(2);
  });

  test('decoded values stay out of the report', () => {
    expect(EDITS.filter((name) => ['pass', 'error'].includes(results[name].status))).toEqual([]);
    expect(run.stdout + run.stderr).not.toMatch(/4111|-marked/i);
    expect(results.input.findings[0].differences).toEqual([{ path: 'input[0].card' }, { path: 'input[0].amount' }]);
    expect(results.thrown.findings[0].message).toContain('declined');
  });

  test('decoded values stay out of explain', async () => {
    const { stdout } = await runCli(directory, ['explain', 'histories/input.json', ...FLAGS]);
    expect(stdout).toContain('activity charge');
    expect(stdout).not.toContain(SECRET);
  });

  test('--show-payloads shows decoded values, and the result of a Nexus operation is decoded with its context', async () => {
    const { stdout } = await runCli(directory, ['histories/{input,nexus}.json', ...FLAGS, '--show-payloads']);
    expect(stdout).toContain(`"${SECRET}" → "${SECRET}!"`);
    expect(stdout).toContain('"paid" → absent');
  });
});

describe('with fixtures/changes', () => {
  const HISTORY = 'histories/refactored.json';
  const workflows = 'before/workflows.ts';
  const interceptors = (resolvePath) => `interceptors: { workflowModules: [${resolvePath}('interceptor.js')] }`;
  const FILES = {
    'interceptor.js': INTERCEPTOR,
    'options.mjs': `import path from 'node:path'; export default { ${interceptors('path.resolve')} };`,
    'options.cjs': `module.exports = () => ({ reuseV8Context: false, ${interceptors("require('node:path').resolve")} });`,
    'options.mts': `import path from 'node:path'; const resolve: typeof path.resolve = await Promise.resolve(path.resolve);
export default { ${interceptors('resolve')}, workflowFailureErrorTypes: { '*': ['NondeterminismError'] } };`,
    'converter.ts': `import { defaultPayloadConverter as base } from '@temporalio/common';
export const payloadConverter = { fromPayload: (payload: any) => base.fromPayload(payload), toPayload: (value: unknown) => base.toPayload(value === 1 ? 'one' : value) };`,
    'converter-options.ts':
      "export default { dataConverter: { payloadConverterPath: require.resolve('./converter.ts') } };",
    'syntax-error.ts': 'export async function refactored( {',
    'node-module.ts': "import fs from 'fs'; export const refactored = async () => fs.statSync('.');",
    'throws.ts': 'class Bus extends EventTarget {}\nexport const refactored = async () => new Bus();',
    'options-throw.mjs': "throw new Error('no DATABASE_URL');",
    'options-exit.mjs': 'process.exit(0);',
    'options-unnamed.mjs': 'export const options = {};',
    'not-a-bundle.js': 'hello',
    // Core gets the first history each time, as it might through a hook that no longer matches the SDK.
    'stale-core.cjs': `const { native } = require('@temporalio/core-bridge');
const { pushHistory } = native;
native.pushHistory = (pusher, id, bytes) => pushHistory(pusher, id, (globalThis.firstHistory ??= Buffer.from(bytes)));
module.exports = {};`,
  };
  const directory = createProject({ from: getFixturePath('changes'), files: FILES });
  const withOptions = (workerOptions) => ({ workflows, workerOptions });

  beforeAll(async () => {
    const workflowsPath = path.join(directory, 'after/workflows.ts');
    const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
    writeFiles(directory, { 'bundle.js': code });
  });

  test('ESM, CommonJS and TypeScript options load, and so does a payload converter in TypeScript', async () => {
    const names = ['options.mjs', 'options.cjs', 'options.mts', 'converter-options.ts'];
    const builds = Object.fromEntries(names.map((name) => [name, withOptions(name)]));
    const { report } = await checkBuilds(directory, builds, [HISTORY]);
    const addedTimer = { kind: 'step-added', source: { file: 'interceptor.js', line: 2 } };
    expect(names.map((name) => getResultsByName(report, name).refactored.findings[0])).toMatchObject([
      addedTimer,
      addedTimer,
      addedTimer,
      { differences: [{ path: 'input[0]', recorded: '1', replayed: '"one"' }] },
    ]);
  });

  test('a prebuilt bundle has source lines, and only a payload that the workflow reads needs a codec', async () => {
    for (const [name, attributes] of [
      ['unread', 'workflowExecutionCompletedEventAttributes'],
      ['read', 'activityTaskCompletedEventAttributes'],
    ]) {
      const history = JSON.parse(fs.readFileSync(path.join(directory, HISTORY)));
      history.events.find((event) => event[attributes])[attributes].result.payloads[0].metadata.encoding =
        btoa('binary/x');
      writeFiles(directory, { [`${name}.json`]: JSON.stringify(history) });
    }
    const args = ['histories/timerInserted.json', 'unread.json', 'read.json', '--bundle', 'bundle.js'];
    expect(getResultsByName((await runCliJson(directory, args)).report)).toMatchObject({
      timerInserted: { findings: [{ source: { file: 'after/workflows.ts', line: 26 } }] },
      unread: { status: 'pass', findings: [{ kind: 'payloads-not-compared' }] },
      read: { status: 'error', findings: [{ kind: 'missing-codec' }] },
    });
  });

  test('a build that does not bundle or load is an error with a next step', async () => {
    const cases = [
      [{ workflows: 'syntax-error.ts' }, /do not bundle/],
      [{ workflows: 'node-module.ts' }, /disallowed modules/],
      [{ workflows: 'throws.ts' }, /does not load: EventTarget is not defined/],
      [withOptions('options-throw.mjs'), /options-throw.mjs could not be loaded: no DATABASE_URL/],
      [withOptions('options-exit.mjs'), /exit code 0 while it loaded/],
      [withOptions('options-unnamed.mjs'), /default export/],
      [{ bundle: 'not-a-bundle.js' }, /not a workflow bundle/],
    ];
    const builds = Object.fromEntries(cases.map(([build], index) => [`build${index}`, build]));
    const { report, exitCode, stdout } = await checkBuilds(directory, builds, [HISTORY]);
    expect(Object.keys(builds).map((name) => getResultsByName(report, name).refactored.findings[0])).toMatchObject(
      cases.map(([, message]) => ({
        kind: 'build-problem',
        message: expect.stringMatching(message),
        fix: expect.any(String),
      })),
    );
    expect(exitCode).toBe(2);
    expect(stdout).not.toMatch(/agents/i);
  });

  test("a project with no SDK runs on the tool's, with a warning", async () => {
    const bareDirectory = createProject({ from: getFixturePath('changes'), modules: null });
    const { report } = await runCliJson(bareDirectory, [HISTORY, '--workflows', workflows]);
    expect(report).toMatchObject({
      exit: 0,
      builds: [{ warnings: [expect.stringContaining('installed with replay-check')] }],
    });
  });

  test('a build whose self-test detects nothing exits 2', async () => {
    const { report } = await runCliJson(directory, [
      HISTORY,
      '--bundle',
      'bundle.js',
      '--worker-options',
      'stale-core.cjs',
    ]);
    // The tool's own comparison still detects the renamed step, but that does not show that core does.
    expect(report).toMatchObject({ exit: 2, problems: [{ code: 'control-passed' }], results: [{ status: 'pass' }] });
  });
});
