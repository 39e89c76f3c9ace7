// Several builds against one, and a git revision with a warm cache against a cold one.
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { createMixedCorpus, createShortCorpus, workflows } from './corpus.mjs';
import {
  CLI_PATH,
  createCostRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

/** A repository whose last four commits each have other workflow code, on the packages that are installed. */
async function createRepository() {
  const cwd = createTempDirectory();
  const git = (...args) =>
    execa('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], { cwd });
  const builds = Object.fromEntries([0, 1, 2, 3].map((age) => [`build-${age}`, { git: `HEAD~${age}` }]));
  const config = { workflows: 'workflows.ts', builds };
  fs.writeFileSync(path.join(cwd, 'replay-check.config.mjs'), `export default ${JSON.stringify(config)};`);
  fs.writeFileSync(path.join(cwd, '.gitignore'), 'node_modules\n');
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(cwd, 'node_modules'), 'junction');
  await git('init');
  for (const name of Object.keys(builds)) {
    fs.writeFileSync(path.join(cwd, 'workflows.ts'), `${fs.readFileSync(workflows)}\n// ${name}\n`);
    await git('add', '.');
    await git('commit', '-m', name);
  }
  return cwd;
}

export default async function measureRows() {
  const [cwd, cache] = [await createRepository(), createTempDirectory()];
  const run = (directory, ...flags) => measureProcess([CLI_PATH, directory, ...flags], { cwd, cache });
  const [few, many] = [await createShortCorpus(10), await createMixedCorpus(1500)];
  const cold = await run(few);
  const [one, four] = await measureMedians(
    5,
    () => run(few, '--build', 'build-0'),
    () => run(few),
  );
  const [oneMany, fourMany] = await measureMedians(
    1,
    () => run(many, '--build', 'build-0'),
    () => run(many),
  );
  return [
    createCostRow('Four warm builds against one, 10 histories', four, one, 2.5),
    createCostRow('Four warm builds against one, 1,500 histories', fourMany, oneMany, 2.5),
    createCostRow('Four git revisions, warm cache against cold', four, cold),
  ];
}
