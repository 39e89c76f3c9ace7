import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, runCli, runCliJson, writeFiles } from '../../project.js';

const createSource = (activityNames, body) => `import { proxyActivities } from '@temporalio/workflow';

const { ${activityNames} } = proxyActivities<Record<string, (id: string) => Promise<void>>>({
  startToCloseTimeout: '1m',
});

export async function order(id: string) {
${body}}
`;
const OLD_SOURCE = createSource('charge, ship', '  await charge(id);\n  await ship(id);\n');
const NEW_SOURCE = createSource('bill, ship', '  await bill(id);\n  await ship(id);\n');
const PATCH_ID = 'order-replace-charge-with-bill';

test('a breaking change goes through fix, a rehearsal and both patch steps, and ends as it was written', async () => {
  const fake = { returns: null };
  const config = {
    workflows: 'workflows.ts',
    histories: 'histories',
    explore: { runs: 20 },
    scenarios: { order: { workflow: 'order', args: ['a'], activities: { charge: fake, bill: fake, ship: fake } } },
  };
  const directory = createProject({
    files: {
      'workflows.ts': NEW_SOURCE,
      'deployed/workflows.ts': OLD_SOURCE,
      'histories/.keep': '',
      'replay-check.config.mjs': `export default ${JSON.stringify(config)}`,
    },
  });
  const readSource = () => fs.readFileSync(path.join(directory, 'workflows.ts'), 'utf8');
  const run = async (...args) => {
    const { exitCode, stdout, stderr } = await runCli(directory, args);
    expect(exitCode, stdout + stderr).toBe(0);
    return stdout;
  };
  /** Once the code is deployed and older runs are gone, only its own runs are left. */
  const deploy = async () => {
    writeFiles(directory, { 'deployed/workflows.ts': readSource() });
    fs.rmSync(path.join(directory, 'histories'), { recursive: true });
    await run('record');
  };

  const { report } = await runCliJson(directory, ['fix', '--against', 'deployed', '--write']);
  expect(report).toMatchObject({
    exit: 0,
    written: true,
    workflows: [{ workflowType: 'order', edit: 'statement', patchId: PATCH_ID }],
    rollback: { method: 'decline', patchIds: [PATCH_ID] },
  });
  const gate = `  if (patched('${PATCH_ID}')) {\n    await bill(id);\n  } else {\n    await charge(id);\n  }\n`;
  const fixedSource = createSource('bill, charge, ship', `${gate}  await ship(id);\n`).replace(
    '{ proxy',
    '{ patched, proxy',
  );
  expect(readSource()).toBe(fixedSource);
  expect(await run('fix', '--against', 'deployed', '--write')).toContain('Nothing to fix');
  expect(readSource()).toBe(fixedSource);

  expect(await run('rehearse', '--from', 'deployed')).toContain(PATCH_ID);

  await deploy();
  expect(await run('patches', '--against', 'deployed', '--write', '--concurrency', '1')).toContain(
    `+  deprecatePatch('${PATCH_ID}');`,
  );
  await deploy();
  expect(await run('patches', '--against', 'deployed', '--write', '--concurrency', '1')).toContain(
    `-  deprecatePatch('${PATCH_ID}');`,
  );
  expect(readSource()).toBe(NEW_SOURCE);
  await run('check', '--against', 'deployed', '--no-explore', '--concurrency', '1');
}, 900_000);
