// The scenarios that init generates must record on a real server, and reach the branches that they were chosen for.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, runCli } from '../../project.js';

const WORKFLOWS = `import * as wf from '@temporalio/workflow';

type Activities = Record<'review' | 'charge' | 'refund' | 'expire' | 'poll' | 'save' | 'add', () => Promise<number>>;
const act = wf.proxyActivities<Activities>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 1 } });

export async function order(total: number): Promise<void> {
  if (total > 5000) await act.review();
  await act.charge().catch(() => act.refund());
}

export async function approval(): Promise<void> {
  let isApproved = false;
  wf.setHandler(wf.defineSignal('approve'), () => void (isApproved = true));
  if (!(await wf.condition(() => isApproved, '1 day'))) await act.expire();
  else await wf.executeChild(child);
}

export async function child(): Promise<void> {
  await act.save();
}

export async function forever(): Promise<void> {
  await act.poll();
  await wf.sleep('1 hour');
  await wf.continueAsNew();
}

export async function cart(): Promise<void> {
  wf.setHandler(wf.defineUpdate<number, [string]>('add'), () => act.add());
  await wf.condition(() => false);
}

export async function notify(): Promise<void> {
  await wf.getExternalWorkflowHandle('other').signal('ping');
}
`;

test('init writes scenarios that together reach every activity, and names the workflow that has none', {
  timeout: 600_000,
}, async () => {
  const directory = createProject({ files: { 'package.json': '{}', 'workflows.ts': WORKFLOWS } });
  expect((await runCli(directory, ['init'])).stdout).toContain('! Add scenarios for notify to replay-check.config.ts.');
  const recorded = await runCli(directory, ['record']);
  expect(recorded, recorded.stdout + recorded.stderr).toMatchObject({ exitCode: 0 });
  const goldens = fs.globSync(path.join(directory, 'histories/*/*.json')).map((file) => fs.readFileSync(file, 'utf8'));
  const activityNames = goldens
    .join()
    .matchAll(/"activityType": \{\s*"name": "(\w+)"/g)
    .map(([, name]) => name);
  expect([...new Set(activityNames)].sort()).toEqual(['add', 'charge', 'expire', 'poll', 'refund', 'review', 'save']);
});
