import { expect, test } from 'vitest';
import { SourceFile } from '../../../src/harness/fix/source/source-file.ts';
import { applyStepEdit, planStepEdits } from '../../../src/harness/patches/cleanup/step-editor.ts';
import { findUnusedWorkflowTypes } from '../../../src/harness/patches/unused-workflow-types.ts';
import { createTree, createWorkflow } from '../fix/sources.js';

/** Takes the step for the calls on each line that has `'id'`. */
function takeStep(text, next, location = {}) {
  const file = new SourceFile('workflows.ts', text);
  const call = next === 'deprecate' ? 'patched' : 'deprecatePatch';
  const calls = text
    .split('\n')
    .flatMap((line, index) =>
      line.includes("('id')") ? { call, source: { file: file.path, line: index + 1 }, ...location } : [],
    );
  return applyStepEdit(file, planStepEdits({ next, calls }, () => file).get(file.path)).text;
}

const [P, D] = ["wf.patched('id')", "wf.deprecatePatch('id');"];

// biome-ignore format: one case is one row
test.each([
  [`if (${P}) await act.a();`, `${D}\nawait act.a();`],
  [`if (!${P}) await act.a();\nawait act.b();`, `${D}\nawait act.b();`],
  [`if (${P}) {\n  // why\n  await act.a();\n  await act.b();\n} else {\n  await act.c();\n}`, `${D}\n// why\nawait act.a();\nawait act.b();`],
  [`if (${P} && (input.x || input.y)) await act.a();`, `${D}\nif (input.x || input.y) await act.a();`],
  [`if (input.x && ${P}) await act.a();`, `${D}\nif (input.x) await act.a();`],
  [`if (!${P} || input.x) await act.a();`, `${D}\nif (input.x) await act.a();`],
  [`if (${P} || input.x) await act.a();`, `${D}\nawait act.a();`],
  [`if (input.n > (${P} ? 5 : 10)) await act.a(true ? 1 : 2);`, `${D}\nif (input.n > 5) await act.a(true ? 1 : 2);`],
  [`await act.a(2 * (${P} ? 1 + 2 : 4));`, `${D}\nawait act.a(2 * (1 + 2));`],
  [`await act.a().catch(() => (${P} ? act.b() : 0));`, `await act.a().catch(() => {\n  ${D}\n  return act.b();\n});`],
  [`if (input.x) await act.a();\nelse if (!${P}) await act.b();`, `if (input.x) await act.a();\nelse {\n  ${D}\n}`],
  [`const isPatched = ${P};\nif (isPatched) await act.a();\nawait act.b({ isPatched });\nif (!isPatched) await act.c();`, `${D}\nawait act.a();\nawait act.b({ isPatched: true });`],
  [`if (${P}) return act.a();\nawait act.b();\nawait act.c();`, `${D}\nreturn act.a();`],
  [`let a;\nlet b;\nif (${P}) {\n  [a, b] = await act.f();\n} else {\n  [b, a] = await act.g();\n}\nreturn a - b;`, `${D}\nconst [a, b] = await act.f();\nreturn a - b;`],
  [`const x = 1;\nif (${P}) {\n  const x = 2;\n  await act.a(x);\n}\nreturn x;`, `const x = 1;\n${D}\n{\n  const x = 2;\n  await act.a(x);\n}\nreturn x;`],
  [`if (${P} && wf.patched('other')) await act.a();`.replace(' && ', ' &&\n  '), `${D}\nif (wf.patched('other')) await act.a();`],
])('deprecates %j', (body, expectedBody) => {
  expect(takeStep(createWorkflow(body), 'deprecate')).toBe(createWorkflow(expectedBody));
});

test('both steps delete what only the old branch and the call used, and nothing else', () => {
  const createCode = (imports, activities, body, rest = '') =>
    `import { ${imports} } from '@temporalio/workflow';\n\nconst { ${activities} } = proxyActivities({});\n\nexport async function order() {\n${body}  await b();\n}\n${rest}`;
  const legacy = '\n// The old way.\nasync function legacyOrder() {\n  await sleep(1);\n  await a();\n}\n';
  const deprecated = takeStep(
    createCode(
      'log, patched, proxyActivities, sleep',
      'a, b, c',
      "  if (!patched('id')) return legacyOrder();\n",
      legacy,
    ),
    'deprecate',
  );
  expect(deprecated).toBe(createCode('deprecatePatch, log, proxyActivities', 'b, c', "  deprecatePatch('id');\n"));
  expect(takeStep(deprecated, 'remove')).toBe(createCode('log, proxyActivities', 'b, c', ''));
});

test.each([
  ["if (gate('id')) return;", {}, 'is not one direct call of patched'],
  [`if (${P}) return;`, { package: { name: 'flows' } }, 'the call is in flows'],
])('refuses %j with %j', (body, location, expectedMessage) => {
  expect(() => takeStep(createWorkflow(body), 'deprecate', location)).toThrow(expectedMessage);
});

test('a type is unused unless a used type refers to it, by function or by name, directly or not', () => {
  const tree = createTree(`
    export async function v1() { await continueAs(v2); }
    export async function v2() { await help(); }
    export async function v3() { await executeChild('child'); }
    export async function v4() { await executeChild(\`step\${1}\`); }
    export async function child() { await executeChild(grandchild); }
    export async function grandchild() {}
    export async function step1() {}
    export { v3 as formerName };
    function help() {}`);
  const types = ['v1', 'v2', 'v3', 'v4', 'child', 'grandchild', 'step1', 'formerName', 'fromPackage'];
  expect(findUnusedWorkflowTypes(tree, types, ['v3', 'v4', 'ofAnotherWorker'])).toEqual(['v1', 'v2', 'formerName']);
  expect(findUnusedWorkflowTypes(tree, types, ['v1'])).toEqual([
    'v3',
    'v4',
    'child',
    'grandchild',
    'step1',
    'formerName',
  ]);
});
