// A dev server that represents production, with runs of the shop's workflows, and the CLI pointed at it.
import fs from 'node:fs';
import path from 'node:path';
import { ApplicationFailure, Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, vi } from 'vitest';
import { createServerArguments } from '../../../dist/harness/dev-server/settings.js';
import { startTestServer } from '../../dev-server.js';
import { createProject, writeFiles } from '../../project.js';
import { codec } from './shop/codec.js';

export const NAMESPACE = 'production';
/** It is in payloads, and must appear in no output. */
export const SECRET_VALUE = 'Quillfeather7Zanzibar';
export const API_KEY = 'key-Xylophone9Marmalade';
export const PHRASE = 'open sesame';

const source = path.join(import.meta.dirname, 'shop');
const logger = new DefaultLogger('ERROR', () => {});
Runtime.install({ logger, telemetryOptions: { logging: { filter: 'off' } }, shutdownSignals: [] });

export const waitUntil = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 100 });

/** The shop as a project. `edits` are pairs of a text in its workflows and what replaces it. */
export function createShop(edits = [], files = {}) {
  let code = fs.readFileSync(path.join(source, 'workflows.ts'), 'utf8');
  for (const [from, to] of edits) {
    expect(code).toContain(from);
    code = code.replace(from, to);
  }
  return createProject({
    from: source,
    files: {
      'workflows.ts': code,
      'options.ts': `import { codec } from './codec.js';
        const payloadCodecs = process.env.PHRASE ? [codec(process.env.PHRASE)] : [];
        export default { namespace: '${NAMESPACE}', taskQueue: 'shop', dataConverter: { payloadCodecs } };`,
      'replay-check.config.ts': "export default { workflows: 'workflows.ts', workerOptions: 'options.ts' };",
      ...files,
    },
  });
}

/** Edits that break gold orders, make quotes throw their input, and change an input of every order. */
export const BREAKING_EDITS = [
  ['await act.charge(customer)', 'await wf.sleep(1)'],
  ['  return `Dear', '  if (customer) throw new Error("Unknown " + customer);\n  return `Dear'],
  ['act.reserve({ customer,', 'act.reserve({ customer: customer + "!",'],
];

/** Makes `address` the default profile's, for this process and the CLI, so that nothing goes to the default address. */
export function useProfiles(address, more = '') {
  const directory = createProject({ modules: null });
  writeFiles(directory, { 'temporal.toml': `[profile.default]\naddress = "${address}"\n${more}` });
  process.env.TEMPORAL_CONFIG_FILE = path.join(directory, 'temporal.toml');
}

/** After a write that timed out, the server finds its tasks only at the next poll, by default a minute later. */
const FAST_RECOVERY_CONFIG = {
  'history.transferProcessorMaxPollInterval': '1s',
  'history.visibilityProcessorMaxPollInterval': '1s',
};

export async function startProduction({ dynamicConfig, extraArgs = [], ...options } = {}) {
  const env = await startTestServer({
    namespace: NAMESPACE,
    extraArgs: [
      ...createServerArguments({ ...FAST_RECOVERY_CONFIG, ...dynamicConfig }),
      '--search-attribute',
      'Customer=Keyword',
      ...extraArgs,
    ],
    ...options,
  });
  useProfiles(env.address);
  return env;
}

/** On a busy machine tasks time out, so the length of the history says nothing. */
async function isWaiting(handle, activities) {
  const { events } = await handle.fetchHistory();
  const completed = events.filter((event) => event.activityTaskCompletedEventAttributes);
  return completed.length === activities && events.at(-1).workflowTaskCompletedEventAttributes;
}

let bundle;

/** Runs `drive` beside a real worker. It is given a function that starts a run, and resolves once the run waits or closes. */
export async function withWorker(env, { phrase, taskQueue = 'shop', ...options }, drive) {
  bundle ??= bundleWorkflowCode({ workflowsPath: path.join(source, 'workflows.ts'), logger });
  const dataConverter = { payloadCodecs: phrase ? [codec(phrase)] : [] };
  const echo = async (input) => input;
  const decline = async (customer) => {
    throw ApplicationFailure.create({ message: `Declined: ${customer}`, details: [{ customer }] });
  };
  const worker = await Worker.create({
    connection: env.nativeConnection,
    namespace: NAMESPACE,
    workflowBundle: await bundle,
    activities: { reserve: echo, charge: echo, ship: echo, decline },
    taskQueue,
    dataConverter,
    ...options,
  });
  const client = new Client({ connection: env.connection, namespace: NAMESPACE, dataConverter });
  return worker.runUntil(
    drive(async (type, workflowId, input = {}, more = {}) => {
      const args = [{ customer: SECRET_VALUE, ...input }];
      const handle = await client.workflow.start(type, { taskQueue, workflowId, args, ...more });
      const activities = 1 + (input.rounds ?? 0) + Number(input.tier === 'gold');
      if (type === 'order') await waitUntil(() => isWaiting(handle, activities));
      else if (type !== 'everything') await handle.result();
      return handle;
    }),
  );
}

/** Visibility lags behind. */
export const waitUntilListed = (env, query, runs) =>
  vi.waitFor(async () => expect((await env.client.workflow.count(query)).count, query).toBe(runs), {
    timeout: 120_000,
    interval: 200,
  });

/** The text of every file below a directory, and of the base64 in it. */
export function readAllText(directory) {
  return fs
    .readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(
      (entry) => entry.name + appendDecodedBase64(fs.readFileSync(path.join(entry.parentPath, entry.name), 'latin1')),
    )
    .join('\n');
}

const appendDecodedBase64 = (text) =>
  text + (text.match(/[A-Za-z\d+/]{8,}/g) ?? []).map((each) => Buffer.from(each, 'base64').toString('latin1')).join();

export function expectNoSecret(text) {
  expect(text.length).toBeGreaterThan(0);
  expect(text.match(/.{0,80}(Quillfeather|Zanzibar|Xylophone|Marmalade).{0,80}/i)?.[0]).toBeUndefined();
}

export const getStatuses = ({ results }) => Object.fromEntries(results.map((each) => [each.workflowId, each.status]));
