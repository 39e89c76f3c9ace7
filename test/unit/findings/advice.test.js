import fs from 'node:fs';
import { expect, test } from 'vitest';
import { FINDING_KINDS } from '../../../src/core/finding-kinds.js';
import { compareWithBaseline } from '../../../src/core/findings/baseline-comparison.js';
import { diagnoseReplay } from '../../../src/core/findings/diagnose.js';
import { adviseOnOwnHistory, suggestPatchForAddedStep } from '../../../src/core/findings/patch-advice.js';
import { createActivity, createContext, createPatch, createTimer } from './contexts.js';

const [reserve, ship] = ['reserve', 'ship'].map((name) => createActivity(name, 1));
const diagnose = (...args) => diagnoseReplay(createContext(...args));
const ADDED_FIRST = diagnose('rejected', [reserve, ship], [createTimer(1)]);
const ADDED_SECOND = diagnose('rejected', [reserve, ship], [reserve, createTimer(1)]);
const INPUT_CHANGED = diagnose('accepted', [ship], [createActivity('ship', 2)]);
const PATCH_ADVICE = /patched\(|replay-check fix/;
const fixCommand = 'replay-check fix --against git:main';

test.each([
  ['passes', ADDED_FIRST, [], fixCommand],
  ['fails later', ADDED_FIRST, ADDED_SECOND, fixCommand],
  ['fails at the same step', ADDED_FIRST, ADDED_FIRST, undefined],
  ['fails earlier', ADDED_SECOND, ADDED_FIRST, undefined],
  ['differs in the same way', INPUT_CHANGED, INPUT_CHANGED, undefined],
])('the advice when the baseline %s', (_, findings, baselineFindings, command) => {
  const [{ fix }] = compareWithBaseline(findings, { name: 'main', findings: baselineFindings, fixCommand });
  expect(fix.split('  ')[1]).toBe(command);
  expect(PATCH_ADVICE.test(fix)).toBe(command !== undefined);
});

test("the baseline's own failure advises no patch, other than restoring a recorded one", () => {
  const getAdvice = (findings) => compareWithBaseline(findings, { name: 'main', findings, isSelf: true })[0].fix;
  expect(getAdvice(ADDED_FIRST)).toBeUndefined();
  expect(getAdvice(diagnose('rejected', [createPatch('p'), ship], [ship]))).toMatch(/^Restore .* retention\.$/);
});

test.each([[ADDED_FIRST], [INPUT_CHANGED]])('a build that fails its own history gets no patch advice', ([finding]) => {
  const { fix } = adviseOnOwnHistory(finding);
  expect(fix).toContain('not deterministic');
  expect(fix).not.toMatch(PATCH_ADVICE);
});

test('a step that only a package issues cannot be patched', () => {
  const advice = suggestPatchForAddedStep({ package: { name: 'pacer' } });
  expect(advice).toContain('keep the old version');
  expect(advice).not.toMatch(PATCH_ADVICE);
});

test.each([
  ['handles it', [], ['signal-dropped']],
  ['does not handle it', [{ kind: 'signal-unhandled', signal: '‹hidden›', eventId: 5 }], []],
  ['does not handle another one', [{ kind: 'signal-unhandled', signal: '‹hidden›', eventId: 9 }], ['signal-dropped']],
  ['does not get that far', ADDED_FIRST, ['signal-unhandled']],
])('an unhandled signal when the baseline %s', (_, baselineFindings, kinds) => {
  const note = { kind: 'signal-unhandled', signal: '‹hidden›', eventId: 5, message: '' };
  const findings = compareWithBaseline([note], { name: 'main', findings: baselineFindings });
  expect(findings.map(({ kind }) => kind)).toEqual(kinds);
});

test('docs/findings.md has one section for each kind', () => {
  const text = fs.readFileSync(new URL('../../../docs/findings.md', import.meta.url), 'utf8');
  expect(text.match(/(?<=^### ).*/gm).sort()).toEqual(Object.keys(FINDING_KINDS).sort());
});
