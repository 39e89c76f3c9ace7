// Exploration: runs a second, and what it adds to a check in which one workflow type of a hundred changed.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  CLI_PATH,
  createCostRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

const CHANGED_TYPE_COUNT = 20;
const TYPE_COUNT = 100;
const MIN_RUNS_PER_SECOND = 400;
const MAX_ADDED_SECONDS = 5;

/** A saga with a signal and a deadline. The two variants behave alike, so that the search uses its whole budget. */
const createWorkflowSource = (name, isRewritten) => `import * as wf from '@temporalio/workflow';

const { reserve, release, charge, ship } = wf.proxyActivities<{
  reserve(sku: string): Promise<void>;
  release(id: string): Promise<void>;
  charge(id: string): Promise<{ status: 'paid' | 'declined' }>;
  ship(id: string): Promise<void>;
}>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 3 } });

export async function ${name}(order: { id: string; total: number; skus: string[] }) {
  let isApproved = false;
  wf.setHandler(wf.defineSignal('approve'), () => void (isApproved = true));
  await Promise.all(order.skus.map((sku) => reserve(sku)));
  if (${isRewritten ? '!(order.total <= 1000)' : 'order.total > 1000'} && !(await wf.condition(() => isApproved, '1d'))) return release(order.id);
  try {
    if ((await charge(order.id)).status === 'paid') return await ship(order.id);
  } catch (error) {
    if (wf.isCancellation(error)) throw error;
  }
  await release(order.id);
}
`;

function createProject(typeCount, changedTypeCount) {
  const root = createTempDirectory();
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(root, 'node_modules'), 'junction');
  const names = Array.from({ length: typeCount }, (_, index) => `order${index}`);
  for (const side of ['old', 'new']) {
    fs.mkdirSync(path.join(root, side));
    for (const [index, name] of names.entries())
      fs.writeFileSync(
        path.join(root, side, `${name}.ts`),
        createWorkflowSource(name, side === 'new' && index < changedTypeCount),
      );
    fs.writeFileSync(
      path.join(root, side, 'workflows.ts'),
      names.map((name) => `export * from './${name}';\n`).join(''),
    );
  }
  return path.join(root, 'new');
}

const BUILDS = ['--workflows', 'workflows.ts', '--against', '../old'];
const API_SCRIPT = `import { explore } from ${JSON.stringify(pathToFileURL(path.join(REPOSITORY_ROOT, 'dist/index.js')).href)};
process.exitCode = (await explore({ workflows: 'workflows.ts', against: '../old' })).exit;`;

export default async function measureRows() {
  const allChanged = { cwd: createProject(CHANGED_TYPE_COUNT, CHANGED_TYPE_COUNT), cache: createTempDirectory() };
  const cli = await measureProcess([CLI_PATH, 'explore', ...BUILDS, '--reporter', 'json'], allChanged);
  const runCount = JSON.parse(cli.stdout).exploration.workflows.reduce((sum, entry) => sum + entry.runCount, 0);
  const runsPerSecond = runCount / cli.seconds;
  fs.writeFileSync(path.join(allChanged.cwd, 'explore.mjs'), API_SCRIPT);
  const api = await measureProcess(['explore.mjs'], { cwd: allChanged.cwd });

  const oneChanged = { cwd: createProject(TYPE_COUNT, 1), cache: createTempDirectory() };
  fs.mkdirSync(path.join(oneChanged.cwd, 'histories'));
  const check = (...flags) => measureProcess([CLI_PATH, 'histories', ...BUILDS, '--allow-empty', ...flags], oneChanged);
  await check();
  const [exploring, plain] = await measureMedians(3, check, () => check('--no-explore'));

  return [
    {
      name: `${CHANGED_TYPE_COUNT} changed workflow types, cold cache, ${runCount} runs`,
      measured: `${Math.round(runsPerSecond)} runs/s`,
      reference: `${MIN_RUNS_PER_SECOND} runs/s`,
      ratio: runsPerSecond / MIN_RUNS_PER_SECOND,
      target: '≥ 1',
      met: runsPerSecond >= MIN_RUNS_PER_SECOND,
    },
    createCostRow('The same through the API, against the CLI', api, cli, 1.2),
    {
      ...createCostRow(`A check with 1 of ${TYPE_COUNT} types changed, against --no-explore`, exploring, plain),
      target: `≤ ${MAX_ADDED_SECONDS} s more`,
      met: exploring.seconds - plain.seconds <= MAX_ADDED_SECONDS,
    },
  ];
}
