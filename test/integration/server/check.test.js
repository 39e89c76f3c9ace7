import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { Client } from '@temporalio/client';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { check } from '../../../dist/harness/commands/check.js';
import { EventStream } from '../../../dist/harness/events.js';
import { ServerInput } from '../../../dist/harness/input/server-input.js';
import { createProject, runCli, runCliJson, writeFiles } from '../../project.js';
import { createCertificates, startCodecServer, startProxy } from './proxies.js';
import { codec } from './shop/codec.js';
import {
  API_KEY,
  BREAKING_EDITS,
  createShop,
  expectNoSecret,
  getStatuses,
  NAMESPACE,
  PHRASE,
  readAllText,
  SECRET_VALUE,
  startProduction,
  useProfiles,
  waitUntil,
  waitUntilListed,
  withWorker,
} from './shop.js';

const [LIST, FETCH] = ['ListWorkflowExecutions', 'GetWorkflowExecutionHistory'];
const OPEN = ['gold', 'long', 'plain-0', 'plain-1', 'plain-2', 'plain-3', `it's "odd"`];
const VERSION = { deploymentName: 'shop', buildId: 'v1' };
const settings = {
  dbFilename: path.join(createProject({ modules: null }), 'temporal.db'),
  extraArgs: ['--sqlite-pragma', 'synchronous=OFF'],
  dynamicConfig: { 'frontend.historyMaxPageSize': 5, 'frontend.visibilityMaxPageSize': 4 },
};
const [unchanged, broken] = [createShop(), createShop(BREAKING_EDITS)];
let env;
let long;
let httpPort;

async function findFreePort() {
  await using server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server.address().port;
}

async function createSchedules() {
  const dataConverter = { payloadCodecs: [codec(PHRASE)] };
  const client = new Client({ connection: env.connection, namespace: NAMESPACE, dataConverter });
  const input = { customer: SECRET_VALUE };
  const schedules = [
    ['fits', 'order', input],
    ['gone', 'spelled', input],
    ['misfit', 'quote', input],
    ['misfit-on-baseline', 'order', { customer: 7 }],
    ['paused', 'spelled', input, { paused: true }],
    ['other-worker', 'unknownType', input, {}, 'other'],
  ];
  for (const [scheduleId, workflowType, argument, state, taskQueue = 'vault'] of schedules) {
    await client.schedule.create({
      scheduleId,
      spec: { calendars: [{ year: 2099, month: 'JANUARY', dayOfMonth: 1 }] },
      action: { type: 'startWorkflow', workflowType, taskQueue, args: [argument] },
      state,
    });
  }
  await waitUntil(async () => (await Array.fromAsync(client.schedule.list())).length === schedules.length);
}

beforeAll(async () => {
  httpPort = await findFreePort();
  env = await startProduction({ ...settings, extraArgs: [...settings.extraArgs, '--http-port', `${httpPort}`] });
  const inputs = { gold: { tier: 'gold' }, long: { rounds: 8 } };
  const workerDeploymentOptions = { version: VERSION, useWorkerVersioning: true, defaultVersioningBehavior: 'PINNED' };
  await Promise.all([
    createSchedules(),
    withWorker(env, {}, async (start) => {
      await start('checklist', 'checklist', { steps: { ship: 1, reserve: 2 } });
      [, long] = await Promise.all([...OPEN.map((id) => start('order', id, inputs[id])), start('quote', 'closed')]);
    }),
    withWorker(env, { taskQueue: 'vault', phrase: PHRASE }, (start) =>
      Promise.all([start('order', 'secret', { tier: 'gold' }), start('quote', 'secret-quote')]),
    ),
    withWorker(env, { taskQueue: 'versioned', workerDeploymentOptions }, async (start) => {
      const request = { namespace: NAMESPACE, ...VERSION };
      await waitUntil(() =>
        env.connection.workflowService.setWorkerDeploymentCurrentVersion(request).catch(() => false),
      );
      await start('order', 'pinned');
    }),
  ]);
  await waitUntilListed(env, "ExecutionStatus = 'Running'", OPEN.length + 2);
  await waitUntilListed(env, "ExecutionStatus = 'Completed'", 3);
  await waitUntilListed(env, "TemporalWorkflowVersioningBehavior = 'Pinned'", 1);
});
afterAll(() => env?.teardown());

const getWorkflowIds = ({ results }) => results.map(({ workflowId }) => workflowId).sort();
const runCheck = (cwd, args, options) => runCli(cwd, [...args, '--concurrency', '1'], options);
const runCheckJson = (cwd, args, options) => runCliJson(cwd, [...args, '--concurrency', '1'], options);
const checkUnchanged = (options) => check({ cwd: unchanged, address: env.address, concurrency: 1, ...options });

/** Lists and fetches as a check does, without the cost of a build. */
async function readRuns(options, worker) {
  await using input = new ServerInput({ address: env.address, ...options }, unchanged);
  const { listing, reader } = await input.open({ namespace: NAMESPACE, taskQueue: 'shop', ...worker });
  const results = await Array.fromAsync(reader.readSources(listing));
  return { ids: getWorkflowIds({ results }), ...input.getSummary() };
}

describe('selecting runs', () => {
  test("reads every page of the open runs of the worker's queue, in the real namespace, and writes nothing", async () => {
    const proxy = await startProxy(env.address);
    const { exitCode, report } = await runCheckJson(unchanged, ['--address', proxy.address, '--strict']);
    // An order passes its namespace to an activity, so any other namespace would give `changed`.
    expect(getStatuses(report)).toEqual(Object.fromEntries(OPEN.map((id) => [id, 'pass'])));
    expect(exitCode).toBe(0);
    expect(report.selection).toMatchObject({ matching: 7, checked: 7, pinned: 0, gone: 0 });
    expect(report.results.find(({ workflowId }) => workflowId === 'long')).toMatchObject({
      history: `${NAMESPACE}/long/${long.firstExecutionRunId}`,
      events: (await long.describe()).historyLength,
    });
    expect(proxy.callsOf(LIST)).toHaveLength(2);
    expect(proxy.callsOf(FETCH).length).toBeGreaterThan(2 * OPEN.length + 4);
    expect(new Set(proxy.calls.map(({ method }) => method))).toEqual(
      new Set([LIST, 'CountWorkflowExecutions', FETCH, 'ListSchedules', 'DescribeSchedule']),
    );
  });

  test('filters by id, type and age', async () => {
    expect((await readRuns({ workflowId: `it's "odd"` })).ids).toEqual([`it's "odd"`]);
    expect((await readRuns({ workflowType: 'quote', since: 3_600_000 })).ids).toEqual(['closed']);
    expect((await readRuns({ until: 3_600_000 })).ids).toEqual([]);
  });

  test('a query that matches nothing fails, unless that is allowed', async () => {
    const options = { workflowId: "x' OR WorkflowType = 'order" };
    expect(await checkUnchanged(options)).toMatchObject({ exit: 2, results: [], problems: [{ code: 'no-histories' }] });
    const shard = { index: 1, count: 2 };
    expect((await readRuns({ ...options, shard })).problems).toMatchObject([{ code: 'no-histories' }]);
    expect(await checkUnchanged({ ...options, shard, allowEmpty: true })).toMatchObject({ exit: 0, results: [] });
  });

  test('a sample, a limit and a time budget are reported', async () => {
    const sample = { sample: { count: 4 }, seed: 'a' };
    expect((await readRuns(sample)).selection).toMatchObject({ matching: 7, checked: 4, limitedBy: 'sample' });
    expect((await readRuns({ timeBudget: 1 })).selection).toMatchObject({ checked: 1, limitedBy: 'time' });
    const shards = await Promise.all([1, 2].map((index) => readRuns({ limit: 7, shard: { index, count: 2 } })));
    expect(shards.flatMap(({ ids }) => ids).sort()).toEqual(OPEN.toSorted());
    expect(shards.flatMap(({ problems }) => problems)).toEqual([]);
  });

  test('skips a run that is pinned to another version, unless asked', async () => {
    const query = "WorkflowId IN ('pinned', 'gold')";
    const nextVersion = { deployment: { ...VERSION, buildId: 'v2' } };
    expect(await readRuns({ query }, nextVersion)).toMatchObject({
      ids: ['gold'],
      selection: { matching: 2, checked: 1, pinned: 1 },
    });
    expect((await readRuns({ query, includePinned: true }, nextVersion)).ids).toEqual(['gold', 'pinned']);
    const workerOptions = { namespace: NAMESPACE, workerDeploymentOptions: { version: VERSION } };
    writeFiles(unchanged, { 'versioned.ts': `export default ${JSON.stringify(workerOptions)};` });
    const args = ['--address', env.address, '--query', query, '--worker-options', 'versioned.ts'];
    expect(getWorkflowIds((await runCheckJson(unchanged, args)).report)).toEqual(['gold', 'pinned']);
  });
});

describe('Schedules', () => {
  const getScheduleFindings = ({ schedules }) =>
    Object.fromEntries(
      schedules.results
        .filter(({ build }) => build === 'current')
        .map(({ history, exit, findings }) => [path.basename(history), [exit, ...findings.map(({ kind }) => kind)]]),
    );

  test('one whose workflow type is gone, or whose arguments no longer fit, fails the check', async () => {
    const cwd = createShop([
      ['export async function spelled', 'async function spelled'],
      ['quote({ customer }: Order)', 'quote({ customer }: Order & { locale: string })'],
    ]);
    const args = [
      '--address',
      env.address,
      '--task-queue',
      'vault',
      '--against',
      unchanged,
      '--no-explore',
      '--no-continue',
    ];
    const { exitCode, report, stdout } = await runCheckJson(cwd, args, { env: { PHRASE } });
    expect(getScheduleFindings(report)).toEqual({
      fits: [0],
      gone: [1, 'schedule-workflow-missing'],
      misfit: [1, 'schedule-arguments-mismatch'],
      'misfit-on-baseline': [0],
      paused: [0, 'schedule-unchecked'],
    });
    expect(report.schedules.results.find(({ history }) => history.endsWith('/misfit'))).toMatchObject({
      blame: 'this-change',
      findings: [
        {
          message: expect.stringContaining('locale is declared as string, but is undefined'),
          source: { file: 'workflows.ts' },
        },
      ],
    });
    expect([exitCode, getStatuses(report)]).toEqual([1, { secret: 'pass' }]);
    expectNoSecret(stdout);
  });

  test("the report says so if the credentials can't list them", async () => {
    const gate = ({ method }) => (method === 'ListSchedules' ? [7, 'Request unauthorized.'] : undefined);
    const { address } = await startProxy(env.address, { gate });
    const { exitCode, stdout } = await runCheck(unchanged, ['--address', address, '--limit', '2']);
    expect([exitCode, stdout]).toEqual([0, expect.stringContaining('Schedules were not checked')]);
    expect(stdout).toContain('Checked 2 of 7 matching runs; the limit excluded the rest');
  });
});

test('a failure that payload shorthand can have caused is an error, and any other stands', async () => {
  for (const workflowId of ['checklist', 'gold']) {
    const url = `http://127.0.0.1:${httpPort}/api/v1/namespaces/${NAMESPACE}/workflows/${workflowId}/history`;
    const pages = [];
    do
      pages.push(
        await (
          await fetch(`${url}?${new URLSearchParams({ nextPageToken: pages.at(-1)?.nextPageToken ?? '' })}`)
        ).json(),
      );
    while (pages.at(-1).nextPageToken);
    writeFiles(broken, { [`downloads/${workflowId}.json`]: JSON.stringify(pages) });
  }
  const { report } = await runCheckJson(broken, ['downloads']);
  expect(getStatuses(report)).toEqual({ checklist: 'error', gold: 'nondeterministic' });
  expect(report.results[0].findings).toMatchObject([{ fix: expect.stringContaining('noPayloadShorthand') }]);
});

describe('codecs', () => {
  const getVaultArgs = () => ['--address', env.address, '--query', "TaskQueue = 'vault'"];

  test('encrypted runs need a codec, and a local one decodes them', async () => {
    const without = await runCheckJson(unchanged, getVaultArgs());
    expect([without.exitCode, getStatuses(without.report)]).toEqual([2, { secret: 'error', 'secret-quote': 'error' }]);
    const { report } = await runCheckJson(unchanged, [...getVaultArgs(), '--strict'], { env: { PHRASE } });
    expect([report.exit, getStatuses(report)]).toEqual([0, { secret: 'pass', 'secret-quote': 'pass' }]);
  });

  test('a codec server decodes them, though it is busy at first', async () => {
    let busy = 2;
    const seen = new Set();
    const endpoint = await startCodecServer(PHRASE, ({ url, headers }) => {
      seen.add(`${url} ${headers['x-namespace']}`);
      return headers.authorization !== API_KEY ? 401 : busy-- > 0 && 503;
    });
    const args = [...getVaultArgs(), '--codec-endpoint', `${endpoint}/{namespace}/`];
    const good = await runCheckJson(broken, args, { env: { TEMPORAL_CODEC_AUTH: API_KEY } });
    expect(getStatuses(good.report)).toEqual({ secret: 'nondeterministic', 'secret-quote': 'failed' });
    expect([...seen]).toEqual([`/${NAMESPACE}/decode ${NAMESPACE}`]);

    const refused = await runCheckJson(unchanged, [...args, '--codec-auth', `${API_KEY}x`]);
    expect(refused.exitCode).toBe(2);
    expect(refused.report.results[0].findings[0].message).toContain('answered with status 401');
    expectNoSecret(good.stdout + good.stderr + refused.stdout + refused.stderr);
  });
});

describe('connecting', () => {
  const certificates = createProject({ modules: null });
  const getCertificatePath = (name) => path.join(certificates, name);
  let tls;
  beforeAll(async () => {
    tls = await createCertificates(certificates, 'temporal.test');
  });
  const trust = ['--tls-ca-path', getCertificatePath('ca.pem'), '--tls-server-name', 'temporal.test'];

  test('mTLS, from a profile', async () => {
    const { address, calls } = await startProxy(env.address, { tls });
    useProfiles(
      env.address,
      `[profile.prod]
      address = "${address}"
      [profile.prod.tls]
      server_name = "temporal.test"
      server_ca_cert_path = '${getCertificatePath('ca.pem')}'
      client_cert_path = '${getCertificatePath('client.pem')}'
      client_key_path = '${getCertificatePath('client.key')}'`,
    );
    const anonymous = {
      address,
      tlsCaPath: getCertificatePath('ca.pem'),
      tlsServerName: 'temporal.test',
      serverTimeout: 100,
    };
    await expect(readRuns(anonymous)).rejects.toMatchObject({ next: expect.stringContaining('the certificates') });
    expect(calls).toEqual([]);
    expect((await readRuns({ address: undefined, profile: 'prod', workflowId: 'gold' })).ids).toEqual(['gold']);
    expect(calls.length).toBeGreaterThan(1);
  });

  test('an API key is sent over TLS, and neither it nor a payload gets into any report, log or cache', async () => {
    const { address, calls } = await startProxy(env.address, {
      tls: { ...tls, requestCert: false },
      gate: ({ headers: { authorization } }) =>
        authorization === `Bearer ${API_KEY}` ? undefined : [16, `${authorization} is not known`],
    });
    const out = createProject({ modules: null });
    const variables = {
      TEMPORAL_ADDRESS: address,
      TEMPORAL_API_KEY: `${API_KEY}\n`,
      TEMPORAL_GRPC_META_X_TEAM_NAME: 'shop',
      REPLAY_CHECK_CACHE_DIR: path.join(out, 'cache'),
    };
    const args = ['--server', '--include-closed', ...trust];
    const reporters = ['json', 'junit', 'markdown', 'html'].map((name) => `${name}=${path.join(out, name)}`);
    const all = ['terminal', 'github', ...reporters].flatMap((each) => ['--reporter', each]);
    const run = await runCheck(broken, [...args, ...all], { env: variables });
    expect(run.exitCode).toBe(1);
    for (const status of ['nondeterministic', 'failed', 'changed']) expect(run.stdout).toContain(status);
    for (const { headers } of calls)
      expect(headers).toMatchObject({ 'temporal-namespace': NAMESPACE, 'x-team-name': 'shop' });

    const denied = await runCheck(broken, [...args, '--api-key', `${API_KEY}x`], { env: variables });
    expect([denied.exitCode, denied.stderr]).toEqual([2, expect.stringContaining('denies access: Bearer *** is not')]);
    expectNoSecret(run.stdout + run.stderr + denied.stdout + denied.stderr + readAllText(out));
    expect(readAllText(path.join(out, 'cache'))).toContain('approve');
    expect((await runCheck(broken, [...args, '--show-payloads'], { env: variables })).stdout).toContain(SECRET_VALUE);
  });

  test('a wrong query or namespace is named', async () => {
    await expect(readRuns({ query: 'Nonsense = ' })).rejects.toMatchObject({ code: 'bad-query' });
    await expect(readRuns({ namespace: 'absent' })).rejects.toMatchObject({ code: 'no-namespace' });
  });

  test("the Temporal CLI's older TLS variables give an mTLS connection", async () => {
    const { address } = await startProxy(env.address, { tls });
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const [name, value] of Object.entries({ CERT: 'client.pem', KEY: 'client.key', CA: 'ca.pem' }))
      vi.stubEnv(`TEMPORAL_TLS_${name}`, getCertificatePath(value));
    expect((await readRuns({ address, clientAuthority: 'temporal.test', workflowId: 'gold' })).ids).toEqual(['gold']);
  });
});

describe('a failing server', () => {
  test('gets fewer requests after a rate limit error', async () => {
    let refusals = 3;
    const gate = ({ method }) => (method === FETCH && refusals-- > 0 ? [8, 'rate limit exceeded'] : undefined);
    const proxy = await startProxy(env.address, { gate });
    expect(await readRuns({ address: proxy.address, workflowId: 'gold' })).toMatchObject({
      ids: ['gold'],
      problems: [],
    });
    const [first, , , fourth] = proxy.callsOf(FETCH);
    expect(fourth.at - first.at).toBeGreaterThan(300);
  });

  test('fails the check if it stops responding during the listing', async () => {
    let pages = 0;
    const gate = ({ method }) => (method === LIST && ++pages > 1 ? [14, 'down'] : undefined);
    const { address } = await startProxy(env.address, { gate });
    expect(await checkUnchanged({ address, serverTimeout: 300 })).toMatchObject({
      exit: 2,
      problems: [{ code: 'server-unreachable' }],
      selection: { matching: 7 },
    });
  });

  test('may remove a run between listing and fetching', async () => {
    const handle = await env.client.workflow.start('order', { taskQueue: 'idle', workflowId: 'doomed' });
    await waitUntilListed(env, "WorkflowId = 'doomed'", 1);
    const remove = async () => {
      const workflowExecution = { workflowId: 'doomed' };
      await env.connection.workflowService.deleteWorkflowExecution({ namespace: NAMESPACE, workflowExecution });
      await waitUntil(async () => !(await handle.describe().catch(() => false)));
    };
    let removed;
    const gate = ({ method }) => {
      if (method === FETCH) removed ??= remove();
      return removed;
    };
    const { address } = await startProxy(env.address, { gate });
    const report = await readRuns({ address, query: "WorkflowId IN ('doomed', 'gold')" });
    expect(report).toMatchObject({ problems: [], selection: { matching: 2, checked: 1, gone: 1 } });
  });

  test('may restart', async () => {
    const events = new EventStream();
    const messages = [];
    events.subscribe('activity', ({ message }) => messages.push(message));
    const proxy = await startProxy(env.address);
    const reading = readRuns({ address: proxy.address, events, rps: 10 });
    await waitUntil(() => proxy.callsOf(FETCH).length > 0);
    const port = Number(env.address.split(':').at(-1));
    await env.teardown();
    await waitUntil(() => messages.some((message) => message.includes('is not responding')));
    env = await startProduction({ ...settings, port });
    expect(await reading).toMatchObject({ ids: OPEN.toSorted(), problems: [] });
  });
});
