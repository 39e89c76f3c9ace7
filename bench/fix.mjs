// One fix against the check that finds its break, in a project of 20 workflow types.
import fs from 'node:fs';
import path from 'node:path';
import {
  CLI_PATH,
  createCostRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

const WORKFLOW_COUNT = 20;

const createWorkflowSource = (name, threshold) => `import { proxyActivities } from '@temporalio/workflow';

const { audit, charge, ship } = proxyActivities<Record<string, (id: string) => Promise<void>>>({
  startToCloseTimeout: '1m',
});

export async function ${name}(order: { id: string; total: number }) {
  if (order.total > ${threshold}) await audit(order.id);
  await charge(order.id);
  await ship(order.id);
}
`;

function writeBuild(directory, firstThreshold) {
  const names = Array.from({ length: WORKFLOW_COUNT }, (_, index) => `order${index}`);
  fs.mkdirSync(directory);
  for (const [index, name] of names.entries())
    fs.writeFileSync(
      path.join(directory, `${name}.ts`),
      createWorkflowSource(name, index === 0 ? firstThreshold : 100),
    );
  fs.writeFileSync(path.join(directory, 'workflows.ts'), names.map((name) => `export * from './${name}';\n`).join(''));
}

export default async function measureRows() {
  const [root, warmCache] = [createTempDirectory(), createTempDirectory()];
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(root, 'node_modules'), 'junction');
  writeBuild(path.join(root, 'old'), 10_000);
  writeBuild(path.join(root, 'new'), 5_000);
  const cwd = path.join(root, 'new');
  const run = (command, cache) =>
    measureProcess([CLI_PATH, command, '--workflows', 'workflows.ts', '--against', '../old'], { cache, exit: 1, cwd });
  await run('check', warmCache);
  const rows = [];
  for (const [label, cache] of Object.entries({ cold: undefined, warm: warmCache })) {
    const [fix, check] = await measureMedians(
      3,
      () => run('fix', cache),
      () => run('check', cache),
    );
    if (!fix.stdout.includes('Verified an edit for 1 of 1')) throw new Error(`fix found no edit:\n${fix.stdout}`);
    rows.push(createCostRow(`fix of one workflow type against the check that finds it, ${label} cache`, fix, check, 3));
  }
  return rows;
}
