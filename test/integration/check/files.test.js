// The command line on file formats, broken files and flags.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { createProject, getFixturePath, getSharedProject, runCli, runCliJson } from '../../project.js';

const FLAGS = ['--workflows', 'workflows.ts'];
const readExpected = (set) => JSON.parse(fs.readFileSync(getFixturePath(set, 'expected.json')));
const changes = path.join(getSharedProject({ from: getFixturePath('changes') }), 'after');
const getHistoryPaths = (...names) => names.map((name) => `../histories/${name}.json`);

/** A download of a web UI that decodes JSON data, but leaves the metadata in base64. */
function createUiDownload(hasEncodingDecoded) {
  const decodeData = (_key, value) => {
    if (value?.metadata?.encoding !== btoa('json/plain')) return value;
    const metadata = { ...value.metadata, ...(hasEncodingDecoded && { encodingDecoded: 'json/plain' }) };
    return { metadata, data: JSON.parse(Buffer.from(value.data, 'base64')) };
  };
  return JSON.stringify(JSON.parse(fs.readFileSync(getFixturePath('forms/histories/cli-json.json')), decodeData));
}

test('every file format passes, with no finding', async () => {
  const files = { 'histories/ui-2023.json': createUiDownload(true), 'histories/ui-2024.json': createUiDownload(false) };
  const { report, exitCode } = await runCliJson(createProject({ from: getFixturePath('forms'), files }), [
    'histories',
    ...FLAGS,
    '--strict',
  ]);
  const counts = {};
  for (const { history, events } of report.results)
    counts[path.basename(history)] = [...(counts[path.basename(history)] ?? []), events].sort((a, b) => a - b);
  expect(counts).toEqual({ ...readExpected('forms'), 'ui-2023.json': [75], 'ui-2024.json': [75] });
  expect(report.results.filter(({ status, findings }) => status !== 'pass' || findings.length > 0)).toEqual([]);
  expect(exitCode).toBe(0);
});

test('a file that cannot be checked is an error with its cause, and the rest still run', async () => {
  const { report, exitCode } = await runCliJson(createProject({ from: getFixturePath('broken') }), [
    'histories',
    ...FLAGS,
  ]);
  expect(Object.fromEntries(report.results.map(({ history, status }) => [path.basename(history), status]))).toEqual(
    readExpected('broken'),
  );
  expect(report.results.find(({ history }) => history.includes('encrypted')).findings).toMatchObject([
    { kind: 'missing-codec', fix: expect.stringContaining('--worker-options') },
  ]);
  expect(exitCode).toBe(2);
});

describe('exit codes', () => {
  test('changed fails only with --strict', async () => {
    const runs = await Promise.all(
      [[], ['--strict']].map((flags) => runCli(changes, [...getHistoryPaths('argumentChanged'), ...FLAGS, ...flags])),
    );
    expect(runs.map(({ exitCode }) => exitCode)).toEqual([0, 1]);
  });

  test('a check that compares nothing exits 2, unless that is allowed', async () => {
    const empty = createProject({ modules: null });
    const cases = [
      [empty],
      getHistoryPaths('neverPickedUp'),
      [empty, '--allow-empty'],
      getHistoryPaths('neverPickedUp', 'refactored'),
      [empty, '--shard', '1/2'],
    ];
    const runs = await Promise.all(cases.map((args) => runCli(changes, [...args, ...FLAGS])));
    expect(runs.map(({ exitCode }) => exitCode)).toEqual([2, 2, 0, 0, 2]);
  });

  test('shards partition the histories, and an empty one exits 0', async () => {
    const runs = await Promise.all(
      ['1/2', '2/2'].map((shard) =>
        runCliJson(changes, [...getHistoryPaths('refactored'), ...FLAGS, '--shard', shard]),
      ),
    );
    expect(runs.map(({ exitCode, report }) => [exitCode, report.results.length]).sort()).toEqual([
      [0, 0],
      [0, 1],
    ]);
  });

  test.each([
    [['--nonsense'], /unknown option/],
    [['--concurrency', '0'], /whole number|integer/],
    [['--shard', '3/2'], /I\/N/],
    [['--reporter', 'pdf'], /no reporter "pdf"/],
    [['.'], /--workflows/, '../histories'],
    [['nowhere', ...FLAGS], /nowhere/],
    [['../histories', ...FLAGS, '--against', 'main'], /git:main/],
    [['../histories', ...FLAGS, '--build', 'next'], /no build "next"/],
    [['--config', 'missing.ts'], /no config file missing.ts/],
  ])('%j exits 2 with a message', async (args, message, directory = '.') => {
    const { exitCode, stderr } = await runCli(path.join(changes, directory), args);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(exitCode).toBe(2);
  });
});

test('--bail stops early, and says so', async () => {
  const { report, exitCode } = await runCliJson(changes, ['../histories', ...FLAGS, '--bail', '--concurrency', '1']);
  expect([exitCode, report.bailed]).toEqual([1, true]);
  expect(report.results.length).toBeLessThan(30);
});

describe('the config', () => {
  const createConfiguredProject = (text, name = 'replay-check.config.ts') =>
    path.join(createProject({ from: getFixturePath('changes'), files: { [`after/${name}`]: text } }), 'after');

  test('may log, and names the workflows and the histories, also as Windows saves it and from another directory', async () => {
    const directory = createConfiguredProject(
      "\uFEFFconsole.log('loading');\r\nconst histories: string = '../histories/refactored.json';\r\nexport default { workflows: 'workflows.ts', histories };\r\n",
    );
    const { report } = await runCliJson(path.dirname(directory), ['--config', 'after/replay-check.config.ts']);
    expect(report).toMatchObject({ exit: 0, results: [{ history: '../histories/refactored.json', status: 'pass' }] });
  });

  test.each([
    ["export default { workflow: 'workflows.ts' };", /Unrecognized key: "workflow"/],
    [
      "export default { workflows: 'workflows.ts', builds: { old: { ungated: ['a'] } } };",
      /"ungated"[\s\S]*builds\.old/,
    ],
    ['export default {', /could not be loaded/],
    ['export const config = {};', /default/],
    [Buffer.from('\uFEFFexport default {};', 'utf16le'), /UTF-8/],
  ])('is rejected with its cause: %s', async (text, message) => {
    const { exitCode, stderr } = await runCli(createConfiguredProject(text), []);
    expect(stderr).toMatch(message);
    expect(exitCode).toBe(2);
  });
});
