import { describe, expect, test } from 'vitest';
import { WorkflowSearch } from '../../../src/harness/fix/search/workflow-search.ts';
import { createFinder, createWorkflow, HEADER } from './sources.js';

/** The edited files of every candidate, in the order in which they would be verified. */
function listCandidates(oldFiles, newFiles, workflowType = 'order') {
  const environment = {
    finder: createFinder(oldFiles, newFiles),
    getReadOnlyReason: () => undefined,
    isPatchIdUsed: () => false,
    isChangeAvailable: () => true,
  };
  const search = new WorkflowSearch(environment, workflowType, { locations: [] });
  const candidates = [];
  for (; search.candidate; search.submitVerdict({ outcome: 'invalid' }, 'rejected')) {
    const { plan, texts } = search.candidate;
    const entries = [...texts].map(([file, text]) => [file, text.replaceAll(plan.patchId, 'id')]);
    candidates.push({ patchId: plan.patchId, files: Object.fromEntries(entries), text: entries[0][1] });
  }
  return candidates;
}

const P = "wf.patched('id')";

describe('the smallest candidate', () => {
  // biome-ignore format: one case is one row
  test.each([
    ['an added step', 'await act.b();', 'await act.a();\nawait act.b();', `if (${P}) await act.a();\nawait act.b();`, 'order-add-a'],
    ['a removed step', 'await act.a(); // why\nawait act.b();', 'await act.b();', `if (!${P}) await act.a(); // why\nawait act.b();`, 'order-remove-a'],
    ['a renamed step', 'await act.a();', 'await act.b();', `if (${P}) {\n  await act.b();\n} else {\n  await act.a();\n}`, 'order-replace-a-with-b'],
    ['reordered steps', 'await act.a();\nawait act.b();', 'await act.b();\nawait act.a();', `if (${P}) {\n  await act.b();\n  await act.a();\n} else {\n  await act.a();\n  await act.b();\n}`, 'order-reorder-b-a'],
    ['a threshold', 'if (input.total > 10) await act.a();', 'if (input.total > 5) await act.a();', `if (input.total > (${P} ? 5 : 10)) await act.a();`, 'order-a-condition'],
    ['a boolean that was null', 'if (input.x === null) await act.a();', 'if (input.x === false) await act.a();', `if (input.x === (${P} ? false : null)) await act.a();`, 'order-a-condition'],
    ['an added if', 'await act.b();', 'if (input.x || input.y) return;\nawait act.b();', `if (${P} && (input.x || input.y)) return;\nawait act.b();`, 'order-add-early-exit'],
    ['a removed if', 'if (input.x) await act.a();\nawait act.b();', 'await act.b();', `if (!${P} && input.x) await act.a();\nawait act.b();`, 'order-remove-a'],
    ['a step made conditional', 'await act.a();', 'if (input.x) await act.a();', `if (!${P} || input.x) await act.a();`, 'order-a-condition'],
    ['a step made unconditional', 'if (input.x) await act.a();', 'await act.a();', `if (${P} || input.x) await act.a();`, 'order-change-a'],
    ['a removed else', 'if (input.x) {\n  a();\n  b();\n} else await act.c();', 'if (input.x) {\n  a();\n  b();\n}', `if (input.x) {\n  a();\n  b();\n} else if (!${P}) await act.c();`, 'order-remove-c'],
    ['a body without braces', 'for (const x of input) await act.a(x);', 'for (const x of input) await act.b(x);', `for (const x of input) {\n  if (${P}) {\n    await act.b(x);\n  } else {\n    await act.a(x);\n  }\n}`, 'order-replace-a-with-b'],
    ['a loop bound, read once', 'for (let i = 0; i < 3; i++) await act.a();', 'for (let i = 0; i < 4; i++) await act.a();', `const isPatched = ${P};\nfor (let i = 0; i < (isPatched ? 4 : 3); i++) await act.a();`, 'order-a-loop'],
    ['a wait condition, read once', 'await wf.condition(() => input.n > 1);', 'await wf.condition(() => input.n > 2);', `const isPatched = ${P};\nawait wf.condition(() => input.n > (isPatched ? 2 : 1));`, 'order-change-condition'],
    ['one member of Promise.all', 'await Promise.all([act.a(), act.c()]);', 'await Promise.all([act.b(), act.c()]);', `await Promise.all([${P} ? act.b() : act.a(), act.c()]);`, 'order-replace-a-with-b'],
    ['an arrow function that got a block', 'await act.a().catch(() => act.b());', 'await act.a().catch(async () => {\n  await act.c();\n  return 1;\n});', `await act.a().catch(async () => {\n  if (${P}) {\n    await act.c();\n    return 1;\n  } else {\n    return act.b();\n  }\n});`, 'order-replace-b-with-c'],
    ['a new variable with its uses', 'await act.b(1);\nawait act.c();', 'const x = await act.a();\nawait act.b(x);\nawait act.c();', `if (${P}) {\n  const x = await act.a();\n  await act.b(x);\n} else {\n  await act.b(1);\n}\nawait act.c();`, 'order-add-a'],
    ['variables that later code reads', 'const [a, b] = await act.f();\nreturn a - b;', 'const [b, a] = await act.g();\nreturn a - b;', `let b;\nlet a;\nif (${P}) {\n  [b, a] = await act.g();\n} else {\n  [a, b] = await act.f();\n}\nreturn a - b;`, 'order-replace-f-with-g'],
    ['log calls and pure variables stay outside', 'await act.b();', "const id = input.id.trim();\nawait act.a(id);\nwf.log.info('done');\nawait act.b();", `const id = input.id.trim();\nif (${P}) await act.a(id);\nwf.log.info('done');\nawait act.b();`, 'order-add-a'],
    ['old code follows a renamed variable', 'const id = input.id;\nawait act.a({ id });\nreturn id;', 'const key = input.id;\nreturn key;', `const key = input.id;\nif (!${P}) await act.a({ id: key });\nreturn key;`, 'order-remove-a'],
    ['an edit of an old branch is reverted', "if (wf.patched('x')) return;\nelse {\n  await act.a();\n  await act.b();\n}", "if (wf.patched('x')) return;\nelse {\n  await act.a();\n}", "if (wf.patched('x')) return;\nelse {\n  await act.a();\n  await act.b();\n}"],
    ['a renamed patch id is reverted', "if (wf.patched('x')) await act.a();", "if (wf.patched('y')) await act.a();", "if (wf.patched('x')) await act.a();"],
  ])('%s', (_, oldBody, newBody, expectedBody, expectedId) => {
    const [{ text, patchId }] = listCandidates(createWorkflow(oldBody), createWorkflow(newBody));
    expect(text).toBe(createWorkflow(expectedBody));
    if (expectedId) expect(patchId).toBe(expectedId);
  });

  test('a call site that a new gate misses gets the id of that gate', () => {
    const createCode = (first, second) =>
      createWorkflow(`if (input.x) {\n${first}  return act.b();\n}\n${second}return act.c();`);
    const [{ patchId }] = listCandidates(
      createCode('', ''),
      createCode('  await act.a();\n', "if (wf.patched('mine')) await act.a();\n"),
    );
    expect(patchId).toBe('mine');
  });

  test('a change of layout, comments and types gives no candidate', () => {
    expect(
      listCandidates(
        createWorkflow("await act.a('x', input);"),
        createWorkflow('// why\nawait act.a(\n"x", input as any,\n)'),
      ),
    ).toEqual([]);
  });
});

describe('constants', () => {
  const createFiles = (limits, expression) => ({
    'workflows.ts': createWorkflow(
      `if (input.n > ${expression}) await act.a();`,
      "import { LIMITS, MAX } from './shared/limits.js';\n",
    ),
    'shared/limits.ts': limits,
  });
  // biome-ignore format: one case is one row
  test.each([
    ['in another file', 'export const MAX = 3;', 'export const MAX = 4;', 'MAX', `(${P} ? MAX : 3)`],
    ['derived from a changed one', 'const BASE = 3; export const MAX = BASE * 2;', 'const BASE = 4; export const MAX = BASE * 2;', 'MAX', `(${P} ? MAX : 3 * 2)`],
    ['one property of an object', 'export const LIMITS = { a: 1, b: 2 };', 'export const LIMITS = { a: 5, b: 2 };', 'LIMITS.a + LIMITS.b', `(${P} ? LIMITS.a : 1) + LIMITS.b`],
  ])('%s', (_, oldLimits, newLimits, expression, expected) => {
    const [{ files }] = listCandidates(createFiles(oldLimits, expression), createFiles(newLimits, expression));
    expect(files).toEqual({ 'workflows.ts': createFiles('', expected)['workflows.ts'] });
  });

  test('all reads in a function share one value', () => {
    const body = 'for (let i = 0; i < 99; i += SIZE) await act.a({ SIZE });';
    const [{ text }] = listCandidates(
      createWorkflow(body, 'const SIZE = 25;\n'),
      createWorkflow(body, 'const SIZE = 50;\n'),
    );
    const expected = `const size = ${P} ? SIZE : 25;\nfor (let i = 0; i < 99; i += size) await act.a({ SIZE: size });`;
    expect(text).toBe(createWorkflow(expected, 'const SIZE = 50;\n'));
  });

  test('an activity that became local keeps its old proxy', () => {
    const [{ text }] = listCandidates(
      createWorkflow('await a();', 'const { a } = wf.proxyActivities({});\n'),
      createWorkflow('await a();', 'const { a } = wf.proxyLocalActivities({});\n'),
    );
    const topLevel = 'const { a } = wf.proxyLocalActivities({});\nconst { a: legacyA } = wf.proxyActivities({});\n\n';
    expect(text).toBe(createWorkflow(`await (${P} ? a : legacyA)();`, topLevel));
  });
});

describe('renames', () => {
  const comment = '// Runs in flight, and their clients, may still use the former name.';

  test('a signal that another file defines keeps its old name', () => {
    const createFiles = (name) => ({
      'workflows.ts': createWorkflow(
        `wf.setHandler(${name}, () => input.n++);`,
        `import { ${name} } from './signals';\n`,
      ),
      'signals.ts': `import { defineSignal } from '@temporalio/workflow';\nexport const ${name} = defineSignal<[]>('${name}');\n`,
    });
    expect(listCandidates(createFiles('approve'), createFiles('confirm'))[0].text).toContain(
      `  wf.setHandler(confirm, () => input.n++);\n  ${comment}\n  wf.setHandler(wf.defineSignal<[]>('approve'), () => input.n++);\n`,
    );
  });

  test('a long handler is not copied', () => {
    const createCode = (name) =>
      createWorkflow(`wf.setHandler(wf.defineUpdate('${name}'), async () => {\n  await act.a();\n});`);
    const loop = "for (const definition of [wf.defineUpdate('plus'), wf.defineUpdate('add')])";
    expect(listCandidates(createCode('add'), createCode('plus'))[0].text).toBe(
      createWorkflow(`${comment}\n${loop} {\n  wf.setHandler(definition, async () => {\n    await act.a();\n  });\n}`),
    );
  });

  test.each([
    ["export * from './order';\n", 'order.ts', 'export { placeOrder as order };\n'],
    ["export { NAME } from './order';\n", 'workflows.ts', "export { placeOrder as order } from './order';\n"],
  ])('a workflow type keeps its old name, with %j', (entry, expectedFile, expectedLine) => {
    const createFiles = (name) => ({
      'workflows.ts': entry.replace('NAME', name),
      'order.ts': createWorkflow('await act.a();').replace('order', name),
    });
    const [{ files }] = listCandidates(createFiles('order'), createFiles('placeOrder'));
    expect(files).toEqual({ [expectedFile]: expect.stringContaining(`former workflow type.\n${expectedLine}`) });
  });
});

describe("the file's own style", () => {
  const sdk = "'@temporalio/workflow'";
  // biome-ignore format: one case is one row
  test.each([
    [`import { condition, sleep } from ${sdk};`, `import { condition, patched, sleep } from ${sdk};`],
    [`import { sleep, condition } from ${sdk};`, `import { sleep, condition, patched } from ${sdk};`],
    [`import {\n  log,\n  sleep,\n} from ${sdk};`, `import {\n  log,\n  patched,\n  sleep,\n} from ${sdk};`],
    [`import type { Duration } from ${sdk};\nimport { a } from './a';`, `import type { Duration } from ${sdk};\nimport { patched } from ${sdk};\nimport { a } from './a';`],
    [`import { patched as isOn } from ${sdk};`, `import { patched as isOn } from ${sdk};`, 'isOn'],
    [`import { sleep } from ${sdk};\nconst patched = 1;`, `import { patched as patched2, sleep } from ${sdk};\nconst patched = 1;`, 'patched2'],
    [`const { sleep } = require(${sdk});`, `const { patched, sleep } = require(${sdk});`],
  ])('the import joins %j', (header, expectedHeader, callee = 'patched') => {
    const createCode = (top, body) => `${top}\nexports.order = async () => {\n${body}  await b();\n};\n`;
    const [{ text }] = listCandidates(createCode(header, ''), createCode(header, '  await a();\n'));
    expect(text).toBe(createCode(expectedHeader, `  if (${callee}('id')) await a();\n`));
  });

  test('a byte order mark, CRLF, tabs, double quotes, no semicolons and template literals are kept', () => {
    const toFile = (lines) => `\uFEFF${lines.join('\r\n')}\r\n`;
    const [head, signature] = ['import { sleep } from "@temporalio/workflow"', 'export async function order() {'];
    const [{ text }] = listCandidates(
      toFile([head, signature, '\tawait sleep("é😀")', '}']),
      toFile([head, signature, '\tawait send(`a', '\tb`)', '}']),
    );
    const gate = [
      '\tif (patched("id")) {',
      '\t\tawait send(`a',
      '\tb`)',
      '\t} else {',
      '\t\tawait sleep("é😀")',
      '\t}',
    ];
    expect(text).toBe(toFile([head.replace('sleep', 'patched, sleep'), signature, ...gate, '}']));
  });

  test('old code gets back its activity, its import and its deleted helper', () => {
    const [{ text }] = listCandidates(
      `import { proxyActivities, sleep } from ${sdk};\nconst { a, b } = proxyActivities({});\nasync function wait() {\n  await sleep(1);\n  await a();\n}\nexport async function order() {\n  await wait();\n  await b();\n}\n`,
      `import { proxyActivities } from ${sdk};\nconst { b } = proxyActivities({});\nexport async function order() {\n  await b();\n}\n`,
    );
    expect(text).toBe(
      `import { patched, proxyActivities, sleep } from ${sdk};\nconst { a, b } = proxyActivities({});\nexport async function order() {\n  if (!patched('id')) await wait();\n  await b();\n}\n\nasync function wait() {\n  await sleep(1);\n  await a();\n}\n`,
    );
  });
});

test('candidates grow from one change to all, read once, and end with a copy of the workflow and its changed helper', () => {
  const createCode = (first, second, helper) =>
    createWorkflow(
      `${first}await act.x();\nawait act.y();\nawait act.z();\n${second}await help();`,
      `async function help() {\n  await act.${helper}();\n}\n`,
    );
  const texts = listCandidates(createCode('', '', 'c'), createCode('await act.a();\n', 'await act.b();\n', 'd')).map(
    ({ text }) => text,
  );
  expect(texts[0].match(/patched/g)).toHaveLength(1);
  expect(texts[1]).toContain(`  const isPatched = ${P};\n  if (isPatched) await act.a();\n  await act.x();`);
  expect(texts[1]).toContain('  if (isPatched) await act.b();\n');
  expect(texts.at(-1)).toContain(`  if (!${P}) return legacyOrder(input);\n`);
  expect(texts.at(-1)).toContain('async function legacyHelp() {\n  await act.c();\n}');
  expect(texts.at(-1)).toContain('  await act.z();\n  await legacyHelp();\n}');
  expect(texts.every((text) => text.startsWith(HEADER))).toBe(true);
});
