import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createProject, runCli } from '../../project.js';

const HEADER = `import * as wf from '@temporalio/workflow';
const act = wf.proxyActivities<Record<'a' | 'b', (n?: number) => Promise<number>>>({ startToCloseTimeout: '1m' });
`;

/** Each file as `[baseline, current]`. */
const FILES = {
  'limits.ts': ['export const BATCH = 2;\n', 'export const BATCH = 3;\n'],
  'constant.ts': Array(2).fill(`${HEADER}import { BATCH } from './limits';
export async function constant() {
  for (let index = 0; index < BATCH; index++) await act.a(index);
  await act.b();
}
`),
  'renamed.ts': ['formerName', 'newName'].map(
    (name) => `${HEADER}export async function ${name}() {\n  await act.a();\n  await act.b();\n}\n`,
  ),
  // The smallest gate loses the narrowing of `id`, so only a larger one type-checks.
  'narrowed.ts': [
    '  await act.a(id);\n  await act.b();\n',
    '  if (id === undefined) return;\n  await act.a(id + 0);\n  await act.b();\n',
  ].map((body) => `${HEADER}export async function narrowed(id?: number) {\n${body}}\n`),
  // Restoring the baseline's gate would let old runs replay, but would undo the new step.
  'regated.ts': ["  if (wf.patched('released')) await act.a();\n", '  await act.b();\n'].map(
    (body) => `${HEADER}export async function regated() {\n${body}  await act.a(1);\n}\n`,
  ),
  'harmless.ts': [1, 2].map((n) => `${HEADER}export async function harmless() {\n  await act.a(${n});\n}\n`),
  'generated.ts': ['a', 'b'].map(
    (name) => `// @generated\n${HEADER}export async function generated() {\n  await act.${name}();\n}\n`,
  ),
  'workflows.ts': Array(2).fill(
    ['constant', 'renamed', 'narrowed', 'regated', 'harmless', 'generated']
      .map((name) => `export * from './${name}';\n`)
      .join(''),
  ),
  'tsconfig.json': Array(2).fill('{ "compilerOptions": { "strict": true, "module": "preserve" } }'),
};
const FLAGS = ['--workflows', 'workflows.ts', '--runs', '60'];

test('prints a verified diff that git applies, writes nothing, and says why a type is not fixed', async () => {
  const files = Object.entries(FILES).flatMap(([name, [oldText, newText]]) => [
    [`old/${name}`, oldText],
    [name, newText],
  ]);
  const directory = createProject({ files: Object.fromEntries(files) });
  const readFile = (name) => fs.readFileSync(path.join(directory, name), 'utf8');
  const reporters = ['--reporter', 'terminal', '--reporter', 'json=fix.json'];
  const { exitCode, stdout } = await runCli(directory, ['fix', ...FLAGS, '--against', 'old', ...reporters], {
    stripFinalNewline: false,
  });

  expect(JSON.parse(readFile('fix.json'))).toMatchObject({
    workflows: [
      { workflowType: 'constant', edit: 'expression', patchId: 'constant-change-batch' },
      { workflowType: 'formerName', edit: 'alias' },
      { workflowType: 'generated', reason: "It can't be edited: generated.ts is generated." },
      { workflowType: 'narrowed', edit: 'statement' },
      { workflowType: 'regated', edit: 'statement' },
    ],
    files: ['constant.ts', 'narrowed.ts', 'regated.ts', 'renamed.ts'],
    written: false,
  });
  expect(exitCode).toBe(1);
  for (const [name, [, newText]] of Object.entries(FILES)) expect(readFile(name)).toBe(newText);

  await execa('git', ['apply'], { cwd: directory, input: stdout });
  expect(readFile('constant.ts')).toContain("  const batch = wf.patched('constant-change-batch') ? BATCH : 2;\n");
  expect(readFile('renamed.ts')).toContain('export { newName as formerName };\n');
  expect(readFile('narrowed.ts')).toContain('  } else {\n    await act.a(id);\n  }\n  await act.b();\n');
}, 900_000);

test.each([
  [[], 'exactly one baseline'],
  [['--against', 'old', 'empty'], 'No history was found in empty'],
])('exits 2 with %j', async (args, expectedMessage) => {
  const directory = createProject({ files: { 'workflows.ts': '', 'old/workflows.ts': '', 'empty/.keep': '' } });
  const { exitCode, stderr } = await runCli(directory, ['fix', ...FLAGS, ...args]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(expectedMessage)]);
});
