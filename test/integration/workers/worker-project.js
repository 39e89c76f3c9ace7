// The files of a project with several workers, each with one workflow that reserves and then charges.
import fs from 'node:fs';
import { getFixturePath } from '../../project.js';

export function createWorkflowSource(workflowType, extraStatement = '') {
  return `import * as wf from '@temporalio/workflow';
import { beforeCharge } from '../shared/steps';
const act = wf.proxyActivities<Record<'reserve' | 'charge', (n: number) => Promise<void>>>({ startToCloseTimeout: '1m' });
export async function ${workflowType}() {
  await act.reserve(1);
  await beforeCharge();
  ${extraStatement}
  await act.charge(1);
}`;
}

export function createSharedSource(statement = '') {
  return `import * as wf from '@temporalio/workflow';\nexport async function beforeCharge() {\n  ${statement}\n}`;
}

export function createHistoryJson(workflowType, taskQueue) {
  const json = fs.readFileSync(getFixturePath('changes/histories/timerInserted.json'), 'utf8');
  return json.replaceAll('timerInserted', workflowType).replaceAll('"orders"', JSON.stringify(taskQueue));
}
