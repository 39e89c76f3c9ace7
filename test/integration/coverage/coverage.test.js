import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, getFixturePath, runCli, runCliJson } from '../../project.js';

const flags = ['--workflows', 'src/workflows.ts', '--concurrency', '1'];
const toHistoryPaths = (...names) => names.map((name) => `histories/${name}.json`);

// Each line that has code says how many histories run it.
const code = `import { condition, defineQuery, defineSignal, patched, setHandler, sleep } from '@temporalio/workflow';
import { refuse } from './rules.js';
export * from './types';

interface Order { id: string }

export async function early(): Promise<string> {
  setHandler(defineQuery('state'), () => // 2
    'open', // 0
  );
  try {
    refuse(); // 2
    await sleep(5); // 0
  } catch {
    outer: for (let n = 0; n < 3; n++) // 2
      if (n > 0) break outer; // 2
      else if (n < 0) // 2
        continue; // 0
  }
  if (!patched('early')) return 'old'; // 2
  await sleep(1); // 1
  const result = Date.now() > 0 // 1
    ? undefined // 1
    : 'never'; // 0
  return result as string; // 1
}

export async function liveOnly(): Promise<void> {
  let go = false; // 1
  setHandler(defineSignal('go'), () => { // 1
    go = true; // 0
  });
  await condition(() => go); // 1
  if (patched('live-only')) await sleep(1); // 0
}

export async function dropped(): Promise<void> {
  await sleep(1); // 0
}

export async function aged(): Promise<void> {
  for (;;); // 0
}

export async function wrapped(): Promise<void> {
  if (patched('wrapped-one')) await sleep(1); // 1
}
`.replace('  try {', '  try { // 2');

test('counts the lines that recorded tasks ran, also when a process crashes', async () => {
  const directory = createProject({
    from: getFixturePath('patches'),
    files: {
      'src/workflows.ts': code.replaceAll('\n', '\r\n'),
      'src/rules.js': "export function refuse() {\n  'use strict'\n  const text = 'é😀'\n  throw new Error(text)\n}\n",
      'src/types.ts': 'export type Id = string;\n',
      'src/options.ts': "export default { isolateExecutionTimeout: '1s' };",
    },
  });
  const histories = toHistoryPaths('aged', 'dropped', 'early-marked', 'early-unmarked', 'live-only', 'wrapped');
  const outputs = ['terminal', 'json=out/coverage.json', 'lcov=out/lcov.info'].flatMap((name) => ['--reporter', name]);
  const options = ['--worker-options', 'src/options.ts', '--threshold', '90'];
  const run = await runCli(directory, ['coverage', ...histories, ...flags, ...outputs, ...options]);
  const readOutput = (name) => fs.readFileSync(path.join(directory, 'out', name), 'utf8');
  const report = JSON.parse(readOutput('coverage.json'));

  const expected = code.split('\n').flatMap((text, index) => {
    const count = / \/\/ (\d)$/.exec(text)?.[1];
    return count ? { line: index + 1, histories: Number(count) } : [];
  });
  expect(report.files.map(({ file }) => file)).toEqual(['src/rules.js', 'src/workflows.ts']);
  expect(report.files[1].lines).toEqual(expected);
  expect(readOutput('lcov.info')).toContain('TN:\nSF:src/rules.js\nDA:3,2\nDA:4,2\nLF:2\nLH:2\nend_of_record\n');
  expect(report.gates).toMatchObject([
    { id: 'early', oldPath: 1, newPath: 1 },
    { id: 'live-only', oldPath: 0, newPath: 0 },
    { id: 'wrapped-one', oldPath: 0, newPath: 1 },
  ]);
  expect(run.exitCode).toBe(1);
  expect(run.stdout).toMatchSnapshot();
});

test('a threshold that is met passes, a class is no workflow type, and a history that cannot be read exits 2', async () => {
  const directory = createProject({ from: getFixturePath('patches'), files: { 'cut.json': '{"events": [' } });
  fs.appendFileSync(path.join(directory, 'src/workflows.ts'), 'export class OrderError extends Error {}\n');
  const met = await runCliJson(directory, ['coverage', ...flags, '--threshold', '80%']);
  expect([met.exitCode, met.report.lines]).toEqual([0, { covered: 22, total: 26, percent: 84.6 }]);
  expect(met.report.workflowTypes.map(({ name }) => name)).not.toContain('OrderError');
  const cut = await runCliJson(directory, ['coverage', 'histories', 'cut.json', ...flags]);
  expect([cut.exitCode, cut.report.problems[0].message]).toEqual([2, expect.stringContaining('cut.json')]);
  expect((await runCli(directory, ['coverage', ...flags, '--threshold', '101'])).exitCode).toBe(2);
});
