// fixtures/ai-sdk on the published plugin. Its histories were recorded with an older version of `ai`.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createProject, getFixturePath, runCliJson } from '../../project.js';

const directory = path.join(createProject({ from: getFixturePath('ai-sdk'), modules: null }), 'upgrade');
let report;

beforeAll(async () => {
  ({ report } = await runCliJson(directory, ['--build', 'current', '--build', 'changed', '--concurrency', '1']));
});

test('an upgrade of ai changes no result', () => {
  const manifest = JSON.parse(fs.readFileSync(path.join(directory, 'histories/previous/manifest.json')));
  expect(manifest.histories[0].builds[0].packages.ai).toBe('7.0.59');
  expect(report.builds[0].packages.ai).toEqual([expect.stringMatching(/^7\.1\./)]);
  expect(report.results.filter(({ build }) => build === 'current')).toMatchObject([
    { workflowType: 'embedTexts', status: 'pass', findings: [] },
    { workflowType: 'forecast', status: 'pass', findings: [] },
  ]);
});

test('a finding names the turn and what changed in the request', () => {
  const { findings } = report.results.find(
    ({ build, workflowType }) => build === 'changed' && workflowType === 'forecast',
  );
  expect(findings[0].message).toMatch(/^turn 1, step 1: the model changed from small to large\./);
  expect(findings[0].differences).toEqual([{ path: 'input[0].modelId', recorded: '"small"', replayed: '"large"' }]);
});

test('exploration generates model replies, streams, embeddings and MCP results', async () => {
  const args = ['explore', '--build', 'changed', '--against', 'current', '--runs', '30', '--no-continue'];
  const { workflows } = (await runCliJson(directory, [...args, '--concurrency', '1'])).report.exploration;
  expect(workflows).toMatchObject([
    { workflowType: 'askWithMcp', status: 'pass', notes: [] },
    { workflowType: 'embedTexts', status: 'pass', notes: [] },
    { workflowType: 'forecast', status: 'nondeterministic', findings: [{ kind: 'step-added' }] },
    { workflowType: 'streamSummary', status: 'changed', findings: [{ kind: 'result-changed' }] },
  ]);
  for (const { pathCount } of workflows) expect(pathCount).toBeGreaterThan(1);
});
