import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { truncateText } from '../../../src/core/text.js';
import { markup } from '../../../src/report/format/markup.js';
import { escapeLine, escapeText, formatNumber } from '../../../src/report/format/text.js';
import { formatWorkflowCommand } from '../../../src/report/reporters/github.js';
import { arbitraryText, createReportsWithText, SEED } from './arbitrary-text.js';
import { renderReport } from './report-builders.js';
import { listWorkflowCommands, readJunit, readXml } from './report-parsers.js';

const assertProperty = (numRuns, check) => fc.assert(fc.asyncProperty(arbitraryText, check), { seed: SEED, numRuns });
const CONTROL_PATTERN = /(?![\t\n])[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/u;

describe('an escaper', () => {
  test('of plain text leaves no control sequence, and is idempotent', () =>
    assertProperty(2000, async (text) => {
      expect(escapeText(text)).not.toMatch(CONTROL_PATTERN);
      expect(listWorkflowCommands(escapeText(text))).toEqual([]);
      expect(escapeText(escapeText(text))).toBe(escapeText(text));
      expect(escapeLine(text)).not.toMatch(/[\n\t]/);
    }));

  test('leaves ordinary text alone', () => {
    const text = 'Größe 注文 😀 a::b <b> 100% ## x\n\tnext';
    expect(escapeText(text)).toBe(text);
    expect(truncateText('a😀b', 3)).toBe('a…');
    expect([999, 1000, 1_234_567, 0.12345].map(formatNumber)).toEqual(['999', '1,000', '1,234,567', '0.12345']);
  });

  test('of markup gives the text back, from an element and from an attribute', () =>
    assertProperty(500, async (text) => {
      const { a } = readXml(markup`<a b="${escapeLine(text)}">x${text}</a>`.markup);
      expect(a).toEqual({ b: escapeLine(text), '#text': `x${escapeText(text)}` });
    }));

  test('of workflow commands gives one command, and the text back', () =>
    assertProperty(1000, async (text) => {
      const line = formatWorkflowCommand({
        level: 'error',
        title: text,
        message: text,
        location: { file: text, line: 3 },
      });
      expect(listWorkflowCommands(line)).toEqual([
        { level: 'error', file: escapeLine(text), line: '3', title: escapeLine(text), message: escapeText(text) },
      ]);
    }));
});

test('no reporter writes what a terminal or a runner would interpret', () =>
  assertProperty(150, async (text) => {
    for (const report of createReportsWithText(text)) {
      for (const name of ['terminal', 'json', 'junit', 'markdown', 'html']) {
        const output = await renderReport(name, report, { columns: 60 });
        expect(output, name).not.toMatch(CONTROL_PATTERN);
        expect(listWorkflowCommands(output), name).toEqual([]);
      }
      // An empty line is indented once it has a colour.
      const trimBlankLines = (output) => output.replace(/^ +$/gm, '');
      expect(trimBlankLines(stripVTControlCharacters(await renderReport('terminal', report, { color: true })))).toBe(
        trimBlankLines(await renderReport('terminal', report)),
      );
      expect(JSON.parse(await renderReport('json', report))).toEqual(report);

      const xml = await renderReport('junit', report);
      expect(readJunit(xml).cases).toHaveLength(report.rehearsals ? 7 : report.exploration ? 6 : 5);
      expect(xml).not.toContain('[[ATTACHMENT|');

      const { text: log } = await renderReport('github', report);
      expect(log).not.toMatch(CONTROL_PATTERN);
      expect(listWorkflowCommands(log).map(({ level }) => level)).toEqual(
        report.rehearsals ? ['error', 'error', 'warning'] : ['error', report.exploration ? 'warning' : 'error'],
      );
    }
  }));
