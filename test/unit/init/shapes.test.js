import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { init } from '../../../src/harness/commands/init.js';
import { codec, formatWorker, sample, workflows } from './sample-project.js';
import { createTemporaryProject } from './temporary-project.js';

const createSample = (files) => createTemporaryProject({ ...sample, ...files });
const runInit = async (files, options) => {
  const cwd = createSample(files);
  const readFile = (name) => fs.readFileSync(path.join(cwd, name), 'utf8');
  return { cwd, readFile, ...(await init({ cwd, scenarios: false, ...options })) };
};
/** Evaluates a generated config, which imports only types. */
const readConfig = (cwd, name = 'replay-check.config.ts') =>
  new Function(
    `return ${/(?:Config =|export default) (\{.*\});/s.exec(fs.readFileSync(path.join(cwd, name), 'utf8'))[1]}`,
  )();
const withWorker = (options, before) => ({ 'src/worker.ts': formatWorker(options, before) });
const WORKFLOWS_PATH = "workflowsPath: require.resolve('./workflows')";

describe('finds the workflows', () => {
  // No file has a conventional name, so only the worker's expression identifies it.
  const hidden = { 'src/workflows.ts': null, 'src/flows.ts': workflows, 'src/decoy.ts': workflows };
  const node = "import path, { join } from 'node:path'; import { fileURLToPath, URL } from 'url';";
  test.each([
    ["require.resolve('./flows')"],
    ["require.resolve('./flows.js')"],
    ["fileURLToPath(new URL('./flows.js', import.meta.url))"],
    // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the user's code
    ['fileURLToPath(url)', 'const url = new URL(`./flows${path.extname(import.meta.url)}`, import.meta.url);'],
    ["new URL('flows.ts', import.meta.url).pathname"],
    ["fileURLToPath(import.meta.resolve('./flows.js'))"],
    ["path.join(__dirname, 'flows')"],
    ["join(__dirname, 'flows.js')", 'const __dirname = path.dirname(fileURLToPath(import.meta.url));'],
    ["import.meta.dirname + '/flows'"],
    ["path.resolve(process.cwd(), 'dist/flows.js')"],
    ["process.env.FLOWS ?? require.resolve('./flows')"],
    ["load.resolve('./flows')", "import { createRequire } from 'module'; const load = createRequire(import.meta.url);"],
    ['where() as string', "function where() { return require.resolve('./flows'); }"],
  ])('%s', async (expression, before = '') => {
    const { workers } = await runInit({ ...hidden, ...withWorker(`{ workflowsPath: ${expression} }`, node + before) });
    expect(workers).toMatchObject([{ code: 'src/flows.ts', call: 'src/worker.ts:6' }]);
  });

  test('in a directory with an index, beside stale output, tests and a worker with no workflows', async () => {
    const { workers, skipped } = await runInit({
      'src/workflows.ts': null,
      'src/workflows/index.ts': "export * from './order.js';",
      'src/workflows/order.ts': workflows.replaceAll("'./", "'../"),
      'lib/workflows/index.js': 'Object.defineProperty(exports, "__esModule", { value: true });',
      'lib/worker.js': `${sample['src/worker.ts']}//# sourceMappingURL=worker.js.map`,
      'src/mocha/order.test.ts': formatWorker("{ workflowsPath: require.resolve('../types') }"),
      'src/mailer.ts': formatWorker("{ taskQueue: 'mail', activities }"),
      ...withWorker("{ workflowsPath: require.resolve('../lib/workflows') }"),
    });
    expect(workers).toMatchObject([{ code: 'src/workflows/index.ts', config: 'replay-check.config.ts' }]);
    expect(skipped).toEqual([{ call: 'src/mailer.ts:6', reason: 'it runs no workflows', hasWorkflows: false }]);
  });

  test("behind a workflowBundle, with the bundler's options", async () => {
    const { workers, readFile } = await runInit({
      ...hidden,
      ...withWorker(
        "{ workflowBundle: { codePath: require.resolve('../bundle.js') }, interceptors: { activity: [] } }",
      ),
      'scripts/bundle.ts': `import { bundleWorkflowCode } from '@temporalio/worker';
        bundleWorkflowCode({ workflowsPath: require.resolve('../src/flows'), ignoreModules: ['fs'],
          workflowInterceptorModules: [require.resolve('./spy')] });`,
    });
    expect(workers[0].code).toBe('src/flows.ts');
    expect(readFile('src/worker-options.ts').replace(/\s+/g, ' ')).toContain(
      "return { bundlerOptions: { ignoreModules: ['fs'], }, interceptors: { workflowModules: [require.resolve('../scripts/spy')], }, };",
    );
  });

  test('in the branch of a function that has them, and falls back on a bundle that has no source', async () => {
    const choose = `const code = () => process.env.PROD ? { workflowBundle: { codePath: 'x.js' } } : { workflowsPath: require.resolve('./flows') };`;
    expect((await runInit({ ...hidden, ...withWorker('{ ...code() }', choose) })).workers).toMatchObject([
      { code: 'src/flows.ts', omittedOptions: [] },
    ]);
    const { cwd } = await runInit({ ...hidden, 'x.js': '', ...withWorker("{ workflowBundle: { codePath: 'x.js' } }") });
    expect(readConfig(cwd)).toMatchObject({ bundle: 'x.js', scenarios: {} });
  });

  test('by their name where the worker does not show them, and asks where it cannot choose', async () => {
    expect((await runInit(withWorker('settings'))).workers).toMatchObject([
      { code: 'src/workflows.ts', omittedOptions: [{ option: '...settings', isRequired: true }] },
    ]);
    expect((await runInit({ 'src/worker.ts': null })).workers).toMatchObject([
      { code: 'src/workflows.ts', call: undefined },
    ]);
    const unclear = { ...hidden, ...withWorker('{ workflowsPath: process.argv[2] }') };
    await expect(runInit(unclear)).rejects.toThrow(
      'Several files may hold the workflows, such as src/decoy.ts, src/flows.ts.',
    );
    expect((await runInit(unclear, { workflows: 'src/flows.ts' })).workers).toMatchObject([
      { code: 'src/flows.ts', call: 'src/worker.ts:6' },
    ]);
  });

  test('in a monorepo, in the source of a package that is not built, with one config for all workers', async () => {
    const cwd = createSample({
      'src/worker.ts': null,
      'package.json': '{ "workspaces": ["packages/*"] }',
      'pnpm-lock.yaml': '',
      'packages/flows/package.json': '{ "name": "@shop/flows", "main": "lib/index.js" }',
      'packages/flows/src/index.ts': workflows,
      'packages/billing/package.json': '{}',
      'packages/billing/src/worker.ts': formatWorker("{ workflowsPath: require.resolve('@shop/flows') }"),
      'packages/mail/package.json': '{}',
      'packages/mail/src/worker.ts': formatWorker(`{ ${WORKFLOWS_PATH} }`),
      'packages/mail/src/workflows.ts': workflows,
      'packages/mail/src/worker2.ts': formatWorker(`{ ${WORKFLOWS_PATH} }`),
    });
    fs.mkdirSync(path.join(cwd, 'node_modules/@shop'), { recursive: true });
    fs.symlinkSync(path.join(cwd, 'packages/flows'), path.join(cwd, 'node_modules/@shop/flows'), 'junction');
    const { next } = await init({ cwd, scenarios: false });
    expect(next).toEqual(['pnpm exec replay-check record']);
    const { billing, mail, ...others } = readConfig(cwd).workers;
    expect(others).toEqual({});
    expect(billing).toMatchObject({
      workflows: 'packages/flows/src/index.ts',
      workerOptions: 'packages/billing/src/worker-options.ts',
    });
    expect(mail.workflows).toBe('packages/mail/src/workflows.ts');

    const selection = { cwd, scenarios: false, worker: 'packages/mail/src/worker2.ts' };
    expect((await init(selection)).next).toEqual([
      'pnpm exec replay-check record --config replay-check.worker2.config.ts',
    ]);
    await expect(init(selection)).rejects.toThrow(
      'replay-check.worker2.config.ts already exists, so nothing was set up.',
    );
  });
});

describe('worker options', () => {
  test('are followed through spreads, other files and later assignments, without the activities', async () => {
    const { workers, readFile } = await runInit({
      'src/codec.ts': codec,
      'src/shared/base.ts': `import * as activities from '../activities';
        import { Codec } from '../codec';
        export const QUEUE = 'orders';
        const converter = require.resolve('./converter');
        export const base = { activities, taskQueue: QUEUE, sinks: {}, maxCachedWorkflows: 9,
          dataConverter: { payloadConverterPath: converter, payloadCodecs: [new Codec(process.env.KEY)] } };`,
      ...withWorker(
        'options',
        `import { base } from './shared/base';
        const options: WorkerOptions = { ...base, ${WORKFLOWS_PATH}, ...(process.env.OLD && { reuseV8Context: false }),
          async patchActivationCallback({ patchId }) { return patchId !== \`a\nb\`; } };
        if (process.env.DEBUG) options.showStackTraceSources = true;`,
      ),
    });
    expect(workers[0].omittedOptions.map(({ option }) => option)).toEqual([
      'activities',
      'sinks',
      'maxCachedWorkflows',
    ]);
    expect(workers[0].variables).toEqual(['KEY', 'OLD', 'DEBUG']);
    expect(readFile('src/worker-options.ts')).toMatchSnapshot();
  });

  test.each([
    ['[new Plugin(connection)]', '', 'it needs a connection to your server'],
    ['list', 'const list = []; list.push(extra);', 'it depends on `list`, which other statements change'],
    ['list', 'let list; list = [];', 'it depends on `list`, which gets its value when the worker starts'],
    ['this.plugins', '', 'it uses `this`'],
    ['[plugin]', "import { plugin } from './client';", 'it needs client.ts, which may connect when it is loaded'],
  ])('that cannot be copied are named: %s %s', async (plugins, before, reason) => {
    const { workers, readFile } = await runInit({
      'src/client.ts':
        "import { Connection } from '@temporalio/client'; export const plugin = await Connection.connect();",
      ...withWorker(`{ ${WORKFLOWS_PATH}, plugins: ${plugins} }`, before),
    });
    expect(workers[0]).toMatchObject({
      copiedOptions: [],
      omittedOptions: [{ option: 'plugins', reason, isRequired: true }],
    });
    expect(readFile('src/worker-options.ts')).toMatch(
      /\{\n {2}throw new Error\(.Add plugins to this file.*\n {2}return \{\};/,
    );
  });

  test('that come from a parameter are named, and cyclic references terminate', async () => {
    const { workers } = await runInit({
      'src/worker.ts': `import * as sdk from '@temporalio/worker';
        const a = { ...b, ...b }, b = { ...a, ...a };
        export const start = (dataConverter) => sdk.Worker.create({ ...a, ${WORKFLOWS_PATH}, dataConverter });`,
    });
    expect(workers[0].omittedOptions.at(-1)).toMatchObject({ option: 'dataConverter', isRequired: true });
  });
});

describe('copied options', () => {
  const getOptionsCode = async (files) => (await runInit(files)).readFile('src/worker-options.ts').replace(/\s+/g, ' ');

  test("take a helper's arguments from its caller, without the rest of the argument", async () => {
    const code = await getOptionsCode({
      'src/codec.ts': codec,
      'src/worker.ts': `import { Worker } from '@temporalio/worker';
        export function startWorker(settings) {
          const { payloadCodecs, ignoreModules = ['fs'] } = settings;
          return Worker.create({ ${WORKFLOWS_PATH}, dataConverter: { payloadCodecs }, bundlerOptions: { ignoreModules }, plugins: settings.plugins });
        }`,
      'src/app/main.ts': `import * as activities from '../activities';
        import { Codec } from '../codec';
        import { startWorker } from '../worker';
        startWorker({ activities, payloadCodecs: [new Codec('key')] });`,
    });
    expect(code).toContain("import { Codec } from './codec';");
    expect(code).toContain(
      "{ payloadCodecs: [new Codec('key')] }, bundlerOptions: { ignoreModules: ['fs'] }, plugins: undefined,",
    );
    expect(code).not.toContain('../activities');
  });

  test("include the connection's plugins and the workflow interceptors, and no activity interceptor", async () => {
    const code = await getOptionsCode({
      'src/worker.ts': `import { NativeConnection, Worker } from '@temporalio/worker';
        import { auditPlugin } from 'audit';
        import { monitor } from './monitoring';
        const connect = async () => ({ connection: await NativeConnection.connect({ plugins: [auditPlugin] }) });
        const { connection } = await connect();
        Worker.create({ connection, ${WORKFLOWS_PATH}, interceptors: { activity: [monitor], workflowModules: ['spy'] } });`,
    });
    expect(code).toContain("return { interceptors: { workflowModules: ['spy'], }, };");
    expect(code).toMatch(/getConnectionOptions\(\).*plugins: \[auditPlugin\].*\.\.\.\(connection\.plugins/);
    expect(code).not.toContain('monitor');
  });
});

test.each([
  [{ 'package-lock.json': '{}' }, undefined, ['npm ci'], 'npx --no -- replay-check check'],
  [
    { 'pnpm-lock.yaml': '' },
    'pnpm@10.6.1+sha512.0',
    ['npm install --global pnpm@10.6.1', 'pnpm install --frozen-lockfile'],
    'pnpm exec',
  ],
  [{ 'yarn.lock': '' }, undefined, ['yarn install --frozen-lockfile'], 'yarn replay-check'],
  [
    { 'yarn.lock': '' },
    'yarn@4.1.0',
    ['npm install --global --force corepack && corepack enable', 'yarn install --immutable'],
    'yarn replay-check',
  ],
  [
    { 'bun.lock': '' },
    undefined,
    ['npm install --global --allow-scripts=bun bun@1', 'bun install --frozen-lockfile'],
    'npx --no --',
  ],
])('the GitHub workflow for %j and %s', async (lockfile, packageManager, commands, check) => {
  const { readFile } = await runInit(
    { ...lockfile, 'package.json': JSON.stringify({ packageManager }) },
    { github: true },
  );
  const [, setupNode, ...steps] = parse(readFile('.github/workflows/replay-check.yml')).jobs.replay.steps;
  expect(setupNode.with).toEqual({ 'node-version': 26 });
  expect(steps.map(({ run }) => run)).toEqual([...commands, expect.stringContaining(check)]);
});

test.each([
  [Object.fromEntries(Object.keys(sample).map((name) => [name, null])), {}, 'No workflows were found'],
  [{}, { workflows: 'src/nope.ts' }, '--workflows names src/nope.ts, and there is no such file.'],
  [{}, { worker: 'src/types.ts' }, 'src/types.ts has no call of Worker.create.'],
  [{ 'src/worker.ts': `<<<<<<< HEAD\n${sample['src/worker.ts']}` }, {}, "src/worker.ts can't be read as source code"],
  [{ 'src/worker.ts': Buffer.from(`\ufeff${sample['src/worker.ts']}`, 'utf16le') }, {}, 'UTF-8'],
  [{ '.github': '' }, { github: true }, '.github'],
  [{ 'replay-check.config.ts': '' }, { workflows: 'src/workflows.ts' }, 'already exists'],
])('a project that cannot be set up is left unchanged (%#)', async (files, options, message) => {
  const cwd = createSample(files);
  const listFiles = () => fs.readdirSync(cwd, { recursive: true }).sort();
  const before = listFiles();
  const error = await init({ cwd, scenarios: false, ...options }).catch((reason) => reason);
  expect(`${error.message} ${error.next}`).toContain(message);
  expect(listFiles()).toEqual(before);
});

test('a file with a byte order mark and CRLF gives the same files as a clean one', async () => {
  const files = withWorker(`{ ${WORKFLOWS_PATH}, bundlerOptions: {\n  ignoreModules: ['é'],\n} }`);
  const saved = await runInit({ 'src/worker.ts': `\ufeff${files['src/worker.ts'].replaceAll('\n', '\r\n')}` });
  expect(saved.readFile('src/worker-options.ts')).toBe((await runInit(files)).readFile('src/worker-options.ts'));
});
