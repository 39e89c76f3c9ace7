import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { locateSdk, locateToolSdk } from '../../../src/harness/sdk/locate-sdk.js';

const parentDirectory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'replay-check-sdk-')));
afterAll(() => fs.rmSync(parentDirectory, { recursive: true }));
const TOOL_VERSION = locateToolSdk().version;
const WORKER = 'node_modules/@temporalio/worker';
const WORKFLOW = 'node_modules/@temporalio/workflow';

/** `packages` maps a directory to its package.json, or to just a version. `links` maps a path to its target. */
function locateInProject(packages, links = {}) {
  const root = fs.mkdtempSync(path.join(parentDirectory, 'project-'));
  for (const [directory, content] of Object.entries({ flows: {}, app: {}, ...packages })) {
    fs.mkdirSync(path.join(root, directory), { recursive: true });
    const packageJson = typeof content === 'string' ? { version: content } : content;
    fs.writeFileSync(path.join(root, directory, 'package.json'), JSON.stringify(packageJson));
  }
  for (const [link, target] of Object.entries(links)) {
    fs.mkdirSync(path.dirname(path.join(root, link)), { recursive: true });
    fs.symlinkSync(path.join(root, target), path.join(root, link), 'junction');
  }
  const workflows = path.join(root, 'flows/index.ts');
  fs.writeFileSync(workflows, '');
  return locateSdk({ name: 'current', root, workflows, workerOptions: path.join(root, 'app/options.ts') });
}

test.each([
  [
    'the worker that resolves from the workflows',
    { [WORKER]: '1.20.0', [`flows/${WORKER}`]: '1.21.0' },
    '1.21.0',
    false,
  ],
  [
    'the worker of the package that has the options',
    { [`flows/${WORKFLOW}`]: '1.20.0', [`app/${WORKER}`]: '1.20.0' },
    '1.20.0',
    false,
  ],
  ["the tool's worker, if its version matches", { [WORKFLOW]: TOOL_VERSION }, TOOL_VERSION, false],
  ["the tool's worker, for a project with no SDK", {}, TOOL_VERSION, true],
])('a build runs on %s', (_, packages, version, isFallback) => {
  expect(locateInProject(packages)).toMatchObject({ version, isFallback });
});

test("a build runs on the worker in pnpm's store", () => {
  const storeEntry = `node_modules/.pnpm/@temporalio+workflow@1.20.0/${WORKFLOW}`;
  const packages = { [storeEntry]: '1.20.0', [`node_modules/.pnpm/${WORKER}`]: '1.20.0' };
  expect(locateInProject(packages, { [`flows/${WORKFLOW}`]: storeEntry })).toMatchObject({
    version: '1.20.0',
    isFallback: false,
  });
});

test.each([
  ['sdk-version-mismatch', { [WORKFLOW]: '1.20.0' }],
  ['sdk-version-mismatch', { [`flows/${WORKFLOW}`]: '1.20.0', [`app/${WORKER}`]: '1.21.0' }],
  ['sdk-not-installed', { flows: { dependencies: { '@temporalio/worker': '1.23.0' } } }],
  ['sdk-not-installed', { flows: { dependencies: { '@temporalio/workflow': '1.23.0' } } }],
  ['sdk-too-old', { [WORKER]: '1.11.7' }],
])('%s: %j', (code, packages) => {
  expect(() => locateInProject(packages)).toThrow(expect.objectContaining({ code }));
});
