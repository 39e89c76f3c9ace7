// A repository of 15 workers in which one changed, against that worker alone: no config, no history, a warm cache.
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import {
  CLI_PATH,
  createCostRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

const WORKER_COUNT = 15;

const createWorkflowSource = (index, lastStatement) => `import { proxyActivities, sleep } from '@temporalio/workflow';
import { isLarge } from '../shared/limits';
const { charge, review } = proxyActivities<Record<'charge' | 'review', (total: number) => Promise<boolean>>>({
  startToCloseTimeout: '1m',
});
export async function order${index}(total: number): Promise<string> {
  if (isLarge(total) && !(await review(total))) return 'declined';
  await sleep('1h');
  await charge(total);
  ${lastStatement}
}
`;

async function createRepository() {
  const cwd = createTempDirectory();
  const writeFile = (name, text) => {
    fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    fs.writeFileSync(path.join(cwd, name), text);
  };
  writeFile('.gitignore', 'node_modules\n');
  writeFile('package.json', '{ "name": "workers", "private": true }');
  writeFile('src/shared/limits.ts', 'export const isLarge = (total: number) => total > 5000;\n');
  for (let index = 0; index < WORKER_COUNT; index++) {
    writeFile(`src/team${index}/workflows.ts`, createWorkflowSource(index, "return 'charged';"));
    writeFile(
      `src/team${index}/worker.ts`,
      `import { Worker } from '@temporalio/worker';
export const createWorker = () => Worker.create({ workflowsPath: require.resolve('./workflows'), taskQueue: 'team${index}' });
`,
    );
  }
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(cwd, 'node_modules'), 'junction');
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Baseline']])
    await execa('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], { cwd });
  writeFile('src/team0/workflows.ts', createWorkflowSource(0, "const outcome = 'charged';\n  return outcome;"));
  return cwd;
}

export default async function measureRows() {
  const [cwd, cache] = [await createRepository(), createTempDirectory()];
  const measureCheck = (...flags) => measureProcess([CLI_PATH, '--against', 'git:HEAD', ...flags], { cwd, cache });
  const cold = await measureCheck();
  // The first check created files that the workers depend on, so only the second can be cached for all of them.
  await measureCheck();
  const [all, one] = await measureMedians(3, measureCheck, () => measureCheck('--worker', 'src/team0/worker.ts'));
  return [
    createCostRow(`${WORKER_COUNT} workers of which one changed, against that worker alone`, all, one, 2),
    createCostRow(`${WORKER_COUNT} workers, cold cache against warm`, cold, all),
  ];
}
