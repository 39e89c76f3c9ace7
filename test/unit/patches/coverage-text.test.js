import { expect, test } from 'vitest';
import { createLineCount } from '../../../src/core/coverage/coverage.ts';
import { EMPTY_RUN_SET } from '../../../src/core/patches/history-basis.ts';
import { renderCoverageText } from '../../../src/report/commands/coverage-text.ts';

test.each([
  [11, undefined, 0, '•'],
  [11, 0, 0, '•'],
  [11, 10, 0, '✔'],
  [100, undefined, 0, '✔'],
  [11, 90, 1, '✖'],
])('%i of 100 lines with threshold %s and exit %i is marked %s', (covered, threshold, exit, expectedMark) => {
  const report = {
    ...{ workflowTypes: [], gates: [], files: [], problems: [], notReplayed: EMPTY_RUN_SET },
    ...{ basis: { build: 'current', histories: 1 }, lines: createLineCount(covered, 100), threshold, exit },
  };
  expect(renderCoverageText(report, { color: false, columns: 80 })).toContain(`\n${expectedMark} ${covered}%`);
});
