import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { getRepositoryRelativePath } from '../../../dist/cli/output/report-files.js';
import { openOutputs } from '../../../dist/cli/output/reporting.js';
import { generateSchemas } from '../../../scripts/schemas.mjs';
import { createProject, REPOSITORY_ROOT, runCli } from '../../project.js';
import { createRehearsalReport, createReportWithText } from '../../unit/report/report-builders.js';
import {
  findSchemaErrors,
  getOutcome,
  listWorkflowCommands,
  readJunit,
  readStoredSchema,
} from '../../unit/report/report-parsers.js';
import { createChangedProject } from './changed-project.js';

const CONFIG = ['--config', 'apps/shop/replay-check.config.mjs', '--no-explore', '--no-continue'];
const createReporterFlags = (...names) => names.flatMap((name) => ['--reporter', name]);
let directory;
let run;
const read = (name) => fs.readFileSync(path.join(directory, name), 'utf8');
const getActionsOptions = (summary) => ({
  env: { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: directory, GITHUB_STEP_SUMMARY: path.join(directory, summary) },
});

beforeAll(async () => {
  directory = createChangedProject('apps/shop');
  const names = ['json', 'terminal', 'junit=out/deep/r.xml', 'markdown=out/r.md', 'html=out/r.html'];
  run = await runCli(directory, [...CONFIG, ...createReporterFlags(...names)], getActionsOptions('unused.md'));
});

test('JSON has stdout to itself, and the terminal report goes to stderr', () => {
  expect(run.exitCode).toBe(1);
  expect(JSON.parse(run.stdout).results).toHaveLength(12);
  expect(run.stderr).toContain('✖ Failed: 2 of 6 histories');
});

test('every file is written, and nothing beside them', () => {
  expect(fs.readdirSync(path.join(directory, 'out')).sort()).toEqual(['deep', 'r.html', 'r.md']);
  expect(read('out/r.md')).toMatch(/› +11 +activity charge +timer 1s/);
  expect(read('out/r.html')).toContain('Failed: 2 of 6 histories');
  const current = readJunit(read('out/deep/r.xml')).cases.filter(({ classname }) => classname.startsWith('current.'));
  expect(Object.fromEntries(current.map((item) => [path.basename(item.name, '.json'), getOutcome(item)]))).toEqual({
    argumentChanged: 'pass',
    callsSwapped: 'failure',
    neverPickedUp: 'skipped',
    refactored: 'pass',
    stillStuck: 'skipped',
    timerInserted: 'failure',
  });
});

test('github is on in GitHub Actions, unless reporters are named', async () => {
  expect(listWorkflowCommands(run.stderr)).toEqual([]);
  expect(fs.existsSync(path.join(directory, 'unused.md'))).toBe(false);

  fs.writeFileSync(path.join(directory, 'summary.md'), 'Earlier.');
  const { stdout, exitCode } = await runCli(directory, CONFIG, getActionsOptions('summary.md'));
  expect(exitCode).toBe(1);
  expect(stdout).toContain('✖ Failed');
  const errors = listWorkflowCommands(stdout).filter(({ level }) => level === 'error');
  expect(errors.map(({ file }) => file)).toEqual(['apps/shop/workflows.ts', 'apps/shop/workflows.ts']);
  expect(read(errors[0].file).split('\n')[errors[0].line - 1]).toContain('sleep');
  expect(read('summary.md')).toMatch(/^Earlier\.\n## ✖ Replay check/);
});

test('the project path is relative to its repository, wherever that is in the workspace', () => {
  const workspace = createProject({
    files: { 'code/.git/HEAD': '', 'code/sub/.git': '', 'code/sub/app/a': '' },
    modules: null,
  });
  const app = path.join(workspace, 'code/sub/app');
  expect(getRepositoryRelativePath(app)).toBe('app');
  process.env.GITHUB_WORKSPACE = workspace;
  try {
    expect(getRepositoryRelativePath(app)).toBe('sub/app');
  } finally {
    delete process.env.GITHUB_WORKSPACE;
  }
});

describe('a reporter flag that cannot work', () => {
  test('stops the command before the check', async () => {
    const { exitCode, stderr } = await runCli(directory, [
      '--config',
      'missing.ts',
      ...createReporterFlags('html=out'),
    ]);
    expect([exitCode, stderr]).toEqual([
      2,
      "error: The html report can't be written to out: it is a directory.\nName another file.\ncode: bad-flag",
    ]);
  });

  const table = { a: async () => () => 'A', b: async () => () => 'B', terminal: async () => () => 'T' };
  test.each([
    [['c'], 'There is no reporter "c"'],
    [['toString'], 'There is no reporter'],
    [['a='], 'names no file'],
    [['a', 'b=-'], 'a and b would share stdout'],
    [['a=@/x', 'b=@/./x'], 'the a report goes there'],
    [['a=@/new/'], 'it is a directory'],
    [['a=@/out/r.md/x'], 'r.md is not a directory'],
  ])('%j is refused', (values, message) => {
    expect(() => openOutputs({ reporter: values.map((value) => value.replace('@', directory)) }, table)).toThrow(
      message,
    );
  });

  test('loses no other report if it turns out late', async () => {
    const write = openOutputs({ reporter: [`a=${directory}/late/a`, `b=${directory}/b`] }, table);
    fs.writeFileSync(path.join(directory, 'late'), '');
    await expect(write({})).rejects.toThrow(/^The a report can't be written to .*late/);
    expect(read('b')).toBe('B');
  });

  test('a reader of the old file never sees half of the new one', async () => {
    const file = path.join(directory, 'kept');
    fs.writeFileSync(file, 'old');
    const reader = fs.openSync(file);
    await openOutputs({ reporter: [`a=${file}`] }, table)({});
    expect([fs.readFileSync(reader, 'utf8'), read('kept')]).toEqual(['old', 'A']);
    fs.closeSync(reader);
  });
});

describe('the JSON Schemas', () => {
  test('are current: `node scripts/schemas.mjs` writes them', async () => {
    const names = fs.readdirSync(path.join(REPOSITORY_ROOT, 'schemas'));
    expect(Object.fromEntries(names.map((name) => [name, readStoredSchema(name)]))).toEqual(await generateSchemas());
  });

  test('accept reports, and refuse a wrong one', () => {
    const report = JSON.parse(run.stdout);
    expect(findSchemaErrors('report', report)).toEqual([]);
    expect(findSchemaErrors('report', createReportWithText('text'))).toEqual([]);
    expect(findSchemaErrors('rehearsal', { ...createRehearsalReport(), replay: report })).toEqual([]);
    report.results[1].status = 'fine';
    expect(findSchemaErrors('report', report)).toEqual(['/results/1/status']);
  });

  test('accept the report of an exploration, which annotates the workflow', async () => {
    const createSource = (step) =>
      `import { sleep } from '@temporalio/workflow';\nexport async function wait(isLong: boolean) {\n  if (isLong) ${step};\n  await sleep('1h');\n}`;
    const files = { 'workflows.ts': createSource('return'), 'old/workflows.ts': createSource("await sleep('1d')") };
    const args = ['explore', '--workflows', 'workflows.ts', '--against', 'old', '--runs', '24', '--no-continue'];
    const { stdout, stderr } = await runCli(createProject({ files }), [
      ...args,
      ...createReporterFlags('json', 'github'),
    ]);
    expect(findSchemaErrors('report', JSON.parse(stdout))).toEqual([]);
    expect(listWorkflowCommands(stderr)[0]).toMatchObject({
      level: 'error',
      file: 'workflows.ts',
      message: expect.stringContaining('input  true'),
    });
  });

  test('accept a config, and refuse an unknown key', () => {
    const config = {
      workflows: 'a.ts',
      builds: { main: { git: 'main' } },
      expect: [{ marker: 'a', status: 'failed', reason: 'b' }],
    };
    expect(findSchemaErrors('config', config)).toEqual([]);
    expect(findSchemaErrors('config', { builds: { main: { gti: 'main' } } })).toEqual(['/builds/main']);
  });
});
