// Exploration of random programs. EXHAUSTIVE=1 explores 20 instead of 4.
// REPLAY_CHECK_TEST_SEED and REPLAY_CHECK_TEST_PROGRAMS set the seed and the count.
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, runCliJson } from '../../project.js';
import { generateModules } from './branching-programs.js';

const seed = Number(process.env.REPLAY_CHECK_TEST_SEED ?? 1);
const programCount = Number(process.env.REPLAY_CHECK_TEST_PROGRAMS ?? (process.env.EXHAUSTIVE ? 20 : 4));

test('finds at least 95% of breaking edits, and passes unchanged, harmless and gated programs', {
  timeout: 900_000,
}, async () => {
  const { before, after, descriptions } = generateModules({
    seed,
    programCount,
    safeCount: Math.ceil(programCount / 20),
  });
  const root = createProject({ files: { 'before/workflows.ts': before, 'after/workflows.ts': after } });
  const args = ['explore', '--workflows', 'workflows.ts', '--against', '../before', '--concurrency', '1'];
  const { report } = await runCliJson(path.join(root, 'after'), args);

  const { workflows } = report.exploration;
  expect(workflows.map(({ workflowType }) => workflowType).sort()).toEqual(Object.keys(descriptions).sort());
  const describeResult = ({ workflowType, status }) => `${workflowType} (${descriptions[workflowType]}): ${status}`;
  const { breaking, safe } = Object.groupBy(workflows, ({ workflowType }) =>
    workflowType.startsWith('breaking') ? 'breaking' : 'safe',
  );
  expect(safe.filter(({ status }) => status !== 'pass').map(describeResult)).toEqual([]);
  const unexplored = safe.filter(({ runCount }) => runCount === 0).map(({ workflowType }) => workflowType);
  expect(unexplored.filter((workflowType) => !workflowType.startsWith('unchanged'))).toEqual([]);
  expect(breaking.filter(({ status }) => status === 'error').map(describeResult)).toEqual([]);
  const missed = breaking.filter(({ status }) => status !== 'nondeterministic').map(describeResult);
  expect(missed.length, missed.join('\n')).toBeLessThanOrEqual(0.05 * programCount);
});
