// The command that a new user runs first, in repositories that have no config and no histories.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { commitFiles, runGit } from '../../packaging/build/projects.js';
import { createProject, getFixturePath, REPOSITORY_ROOT, runCliJson } from '../../project.js';

async function createApplication(name) {
  const directory = createProject({
    from: getFixturePath('applications', name),
    files: { '.gitignore': 'node_modules\n' },
    modules: null,
  });
  fs.mkdirSync(path.join(directory, 'node_modules'));
  fs.symlinkSync(
    path.join(REPOSITORY_ROOT, 'node_modules/@temporalio'),
    path.join(directory, 'node_modules/@temporalio'),
    'junction',
  );
  await runGit(directory, 'init', '--quiet');
  await commitFiles(directory);
  return directory;
}

/** Sets the flag in `file` to true, and returns the status of each explored workflow type. */
async function checkWithFlagSet(directory, file) {
  const source = path.join(directory, file);
  fs.writeFileSync(source, fs.readFileSync(source, 'utf8').replace('false', 'true'));
  const { exitCode, report } = await runCliJson(directory, [
    '--against',
    'git:HEAD',
    '--no-continue',
    '--concurrency',
    '1',
  ]);
  expect(exitCode).toBe(1);
  expect(await runGit(directory, 'status', '--porcelain')).toBe(` M ${file}`);
  return Object.fromEntries(report.exploration.workflows.map(({ workflowType, status }) => [workflowType, status]));
}

test('NestJS: a change in a library that the workflows import through an alias', { timeout: 600_000 }, async () => {
  const statuses = await checkWithFlagSet(await createApplication('nest'), 'libraries/common/settings.ts');
  expect(statuses).toEqual({ publishArticle: 'nondeterministic' });
});

test('many workers: a change in an unbuilt workspace package breaks both workers that import it', {
  timeout: 600_000,
}, async () => {
  const directory = await createApplication('connectors');
  fs.mkdirSync(path.join(directory, 'node_modules/@example'));
  fs.symlinkSync(path.join(directory, 'rules'), path.join(directory, 'node_modules/@example/rules'), 'junction');
  expect(await checkWithFlagSet(directory, 'rules/src/index.ts')).toEqual({
    syncCalendar: 'nondeterministic',
    syncMail: 'nondeterministic',
    syncWiki: 'pass',
  });
});
