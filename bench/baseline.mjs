// What a git baseline with an unchanged lockfile adds to a check with a cold cache.
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { createShortCorpus, workflows } from './corpus.mjs';
import {
  CLI_PATH,
  createCostRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

/** A repository with this project's lockfile and installed packages, and an uncommitted edit of its workflows. */
async function createRepository() {
  const cwd = createTempDirectory();
  const { dependencies, devDependencies } = JSON.parse(
    fs.readFileSync(path.join(REPOSITORY_ROOT, 'package.json'), 'utf8'),
  );
  fs.writeFileSync(path.join(cwd, 'package.json'), JSON.stringify({ dependencies, devDependencies }));
  fs.writeFileSync(path.join(cwd, '.gitignore'), 'node_modules\n');
  fs.copyFileSync(path.join(REPOSITORY_ROOT, 'package-lock.json'), path.join(cwd, 'package-lock.json'));
  fs.copyFileSync(workflows, path.join(cwd, 'workflows.ts'));
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(cwd, 'node_modules'), 'junction');
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Baseline']])
    await execa('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], { cwd });
  fs.appendFileSync(path.join(cwd, 'workflows.ts'), '\n// An edit\n');
  return cwd;
}

export default async function measureRows() {
  const [cwd, warmCache] = [await createRepository(), createTempDirectory()];
  const args = [CLI_PATH, await createShortCorpus(10), '--workflows', 'workflows.ts'];
  const measureWithBaseline = async () => {
    const cache = createTempDirectory();
    const run = await measureProcess([...args, '--against', 'git:HEAD', '--no-explore', '--no-continue'], {
      cwd,
      cache,
    });
    if (fs.existsSync(path.join(cache, 'installs'))) throw new Error('The baseline ran an install.');
    return run;
  };
  await measureProcess(args, { cwd, cache: warmCache });
  const [withBaseline, cold, warm] = await measureMedians(
    3,
    measureWithBaseline,
    () => measureProcess(args, { cwd }),
    () => measureProcess(args, { cwd, cache: warmCache }),
  );
  const [added, bundling] = [withBaseline.seconds - cold.seconds, cold.seconds - warm.seconds];
  return [
    createCostRow(
      'Time that a cold git baseline adds, against one bundle',
      { seconds: added },
      { seconds: bundling },
      1,
    ),
  ];
}
