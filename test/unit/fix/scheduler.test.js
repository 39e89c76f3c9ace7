import { expect, test } from 'vitest';
import { computeFixExit, computeRollbackAdvice } from '../../../src/core/fix/fix-report.ts';
import { FixScheduler } from '../../../src/harness/fix/search/fix-scheduler.ts';
import { createFinder, HEADER } from './sources.js';

const createModule = (functions) =>
  HEADER +
  Object.entries(functions)
    .map(
      ([name, calls]) =>
        `export async function ${name}() {\n${calls.map((call) => `  await ${call}();\n`).join('')}}\n`,
    )
    .join('');

/** Runs the scheduler with a verifier for which a type passes once each of its `requiredGates` is in the text. */
async function runScheduler(oldFunctions, newFunctions, requiredGates, { verifier, ...options } = {}) {
  const rounds = [];
  const failure = { message: 'It breaks.', locations: [] };
  const scheduler = new FixScheduler(
    {
      finder: createFinder(createModule(oldFunctions), createModule(newFunctions)),
      workflowTypes: Object.keys(oldFunctions),
      reservedPatchIds: new Set(),
      getReadOnlyReason: () => undefined,
      verifier: {
        findNewTypeErrors: async () => [],
        async verifyRuns(texts, types) {
          rounds.push(types);
          const passes = (type) =>
            (requiredGates[type] ?? []).every((call) => texts.get('workflows.ts').includes(`) await ${call}()`));
          return new Map(types.map((type) => [type, passes(type) ? {} : { oldRunFailure: failure }]));
        },
        ...verifier,
      },
      ...options,
    },
    new Map(Object.keys(requiredGates).map((type) => [type, failure])),
  );
  const { workflows, texts } = await scheduler.run();
  return { rounds, workflows, text: texts.get('workflows.ts') };
}

test('independent types are verified in one round, under their own ids', async () => {
  const { rounds, workflows } = await runScheduler(
    { a: ['z'], b: ['z'] },
    { a: ['x', 'z'], b: ['y', 'z'] },
    { a: ['x'], b: ['y'] },
  );
  expect(rounds).toEqual([['a', 'b']]);
  expect(workflows.map(({ patchId }) => patchId)).toEqual(['a-add-x', 'b-add-y']);
});

test('one edit of a shared helper fixes each type that calls it, and passing callers are verified too', async () => {
  const callers = { a: ['help'], b: ['help'], c: ['help'] };
  const { rounds, workflows, text } = await runScheduler(
    { ...callers, help: ['z'] },
    { ...callers, help: ['x', 'z'] },
    { a: ['x'], b: ['x'] },
  );
  expect(rounds).toEqual([['a', 'b', 'c', 'help']]);
  expect(workflows.map(({ patchId }) => patchId)).toEqual(['help-add-x', 'help-add-x']);
  expect(text.match(/patched/g)).toHaveLength(1);
});

test('a change that needs no gate is left as it is', async () => {
  const { text } = await runScheduler({ a: ['m', 'n', 'o'] }, { a: ['w', 'm', 'x', 'n', 'y', 'o'] }, { a: ['y'] });
  expect(text).toContain(
    "  await w();\n  await m();\n  await x();\n  await n();\n  if (wf.patched('a-add-y')) await y();",
  );
});

test('an id that a history has is not used again', async () => {
  const { workflows } = await runScheduler(
    { a: ['z'] },
    { a: ['x', 'z'] },
    { a: ['x'] },
    { reservedPatchIds: new Set(['a-add-x']) },
  );
  expect(workflows[0].patchId).toBe('a-add-x-2');
});

test('a type error rejects only the candidate that causes it', async () => {
  const findNewTypeErrors = async (texts) =>
    /patched\('b-/.test(texts.get('workflows.ts')) ? [{ file: 'workflows.ts', message: 'No y.' }] : [];
  const { workflows, text } = await runScheduler(
    { a: ['z'], b: ['z'] },
    { a: ['x', 'z'], b: ['y', 'z'] },
    { a: ['x'], b: ['y'] },
    { verifier: { findNewTypeErrors } },
  );
  expect(workflows).toMatchObject([
    { edit: 'statement' },
    { reason: expect.stringContaining('does not type-check: workflows.ts: No y.') },
  ]);
  expect(text).not.toContain("'b-");
});

test.each([
  [
    'new runs change',
    { verifier: { verifyRuns: async () => new Map([['a', { newRunDifference: 'Another input.' }]]) } },
    'new runs change: Another input.',
  ],
  ['the code does not bundle', { verifier: { verifyRuns: async () => 'No module.' } }, "can't be built: No module."],
  [
    'the file is generated',
    { getReadOnlyReason: (file) => `${file} is generated` },
    "It can't be edited: workflows.ts is generated.",
  ],
])('nothing is edited if %s', async (_, options, expectedReason) => {
  const { workflows, text } = await runScheduler({ a: ['z'] }, { a: ['x', 'z'] }, { a: ['x'] }, options);
  expect(workflows).toEqual([
    { workflowType: 'a', failure: 'It breaks.', reason: expect.stringContaining(expectedReason) },
  ]);
  expect(text).toBeUndefined();
});

test('a removed type and a type with unchanged source each get their reason, with no round', async () => {
  const { rounds, workflows } = await runScheduler({ a: ['x'], b: ['y'] }, { b: ['y'] }, { a: ['x'], b: ['y'] });
  expect(workflows.map(({ reason }) => reason)).toEqual([
    expect.stringContaining('was removed'),
    expect.stringContaining('in a package'),
  ]);
  expect(rounds).toEqual([]);
});

const declining = (status) => ({
  rollbackStatus: 'nondeterministic',
  rollback: { declined: { patchIds: ['p'], status } },
});
test.each([
  [[{ rollbackStatus: 'pass' }, { rollbackStatus: 'changed' }], 'plain', [], []],
  [[{ rollbackStatus: 'pass' }, declining('pass')], 'decline', ['p'], []],
  [[declining('pass'), declining('unsafe')], 'none', ['p'], ['type1']],
  [[{ rollbackStatus: 'unchecked' }], 'none', [], ['type0']],
])('the rollback advice for %j is %s', (results, method, patchIds, blockingWorkflowTypes) => {
  const named = results.map((result, index) => ({ ...result, workflowType: `type${index}` }));
  expect(computeRollbackAdvice(named)).toEqual({ method, patchIds, blockingWorkflowTypes });
});

test.each([
  [[], false, [], 0],
  [[{ edit: 'alias' }], true, [], 0],
  [[{ edit: 'alias' }], false, [], 1],
  [[{ edit: 'alias' }, { reason: 'No.' }], true, [], 1],
  [[], false, [{ code: 'any' }], 2],
])('workflows %j, written %s and problems %j exit %i', (workflows, written, problems, expected) => {
  expect(computeFixExit({ workflows, written, problems })).toBe(expected);
});
