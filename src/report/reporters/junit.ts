import path from 'node:path';
import { truncateText } from '../../core/text.js';
import { type Markup, markup } from '../format/markup.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, escapeText } from '../format/text.js';
import { formatCellParagraphs, getCellSummary } from '../view-model/cell-text.js';
import { formatUnexecutedMessage } from '../view-model/changed-code.js';
import {
  type ExplorationViewModel,
  listResultGrids,
  type ReportViewModel,
  type ResultCell,
} from '../view-model/view-model.js';
import { getViewModel } from './get-view-model.js';
import type { AnyReport } from './reporter.js';

const MAX_MESSAGE_LENGTH = 500;
const MAX_BODY_LENGTH = 20_000;
/** GitLab refuses a file of 30 MB. Past this many characters of explanation, a case has only its message. */
const MAX_TOTAL_BODY_LENGTH = 10_000_000;
const EXPLORATION_SUITE_NAME = 'exploration';
const SUMMARY_SUITE_NAME = 'replay-check';

interface JunitTestCase {
  readonly category: string;
  readonly name: string;
  readonly file?: string | undefined;
  readonly outcome?: 'failure' | 'error' | 'skipped' | undefined;
  readonly type: string;
  readonly message: string;
  readonly getBody: () => string;
}

interface JunitTestSuite {
  readonly name: string;
  readonly cases: readonly JunitTestCase[];
}

/** A suite for each build or direction, a case for each result. A case fails only if it fails the command. */
export function renderJunit(report: AnyReport, { projectDirectory = '' }: ReportContext): string {
  const viewModel = getViewModel(report);
  const { exploration } = viewModel;
  const suites: JunitTestSuite[] = listResultGrids(viewModel).flatMap((grid) =>
    grid.columns.map((name, column) => ({
      name: (grid.suitePrefix ?? '') + name,
      cases: grid.rows.flatMap(({ label, category, cells }) => {
        const cell = cells[column];
        return cell ? createTestCase(cell, category, label, projectDirectory) : [];
      }),
    })),
  );
  if (exploration)
    suites.push({
      name: EXPLORATION_SUITE_NAME,
      cases: createExplorationCases(exploration, viewModel.notes, projectDirectory),
    });
  suites.push({ name: SUMMARY_SUITE_NAME, cases: createSummaryCases(viewModel, suites) });

  const nameCounts = new Map<string, number>();
  let remainingLength = MAX_TOTAL_BODY_LENGTH;
  const renderTestCase = (
    suite: string,
    { category, name, file, outcome, type, message, getBody }: JunitTestCase,
  ): Markup => {
    // Jenkins reads a class name as "package.Class", and GitLab keeps one of the cases that share both names.
    const classname = [suite, category || 'unknown'].map((part) => escapeLine(part).replaceAll('.', '_')).join('.');
    const key = `${classname} ${escapeLine(name)}`;
    const occurrence = (nameCounts.get(key) ?? 0) + 1;
    nameCounts.set(key, occurrence);
    const summary = truncateText(escapeLine(message), MAX_MESSAGE_LENGTH);
    const body = remainingLength > 0 ? truncateText(getBody(), MAX_BODY_LENGTH) : outcome ? summary : '';
    remainingLength -= body.length;
    const inner = outcome
      ? markup`<${outcome}${outcome !== 'skipped' && markup` type="${type}"`} message="${summary}">${body}</${outcome}>`
      : body && markup`<system-out>${body}</system-out>`;
    const open = markup`    <testcase classname="${classname}" name="${escapeLine(name)}${occurrence > 1 && ` (${occurrence})`}"${file && markup` file="${escapeLine(file)}"`} time="0"`;
    return inner ? markup`${open}>\n      ${inner}\n    </testcase>\n` : markup`${open}/>\n`;
  };
  const renderTestSuite = ({ name, cases }: JunitTestSuite): Markup =>
    markup`  <testsuite name="${escapeLine(name)}" ${renderTotals(cases)} skipped="${countOutcomes(cases, 'skipped')}" time="${name === SUMMARY_SUITE_NAME ? seconds : 0}">\n${cases.map((testCase) => renderTestCase(name, testCase))}  </testsuite>\n`;
  const seconds = viewModel.durationMs / 1000;

  const { markup: xml } = markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="${SUMMARY_SUITE_NAME}" ${renderTotals(suites.flatMap(({ cases }) => cases))} time="${seconds}">
${suites.filter(({ cases }) => cases.length > 0).map(renderTestSuite)}</testsuites>
`;
  // Both readers attach the file that such a tag names.
  return xml.replaceAll('[[ATTACHMENT|', '[[ATTACHMENT\\|');
}

function countOutcomes(cases: readonly JunitTestCase[], expectedOutcome: JunitTestCase['outcome']): number {
  return cases.filter(({ outcome }) => outcome === expectedOutcome).length;
}

function renderTotals(cases: readonly JunitTestCase[]): Markup {
  return markup`tests="${cases.length}" failures="${countOutcomes(cases, 'failure')}" errors="${countOutcomes(cases, 'error')}"`;
}

function createTestCase(cell: ResultCell, category: string, name: string, projectDirectory: string): JunitTestCase {
  const { label, status, exit, remarks, findings } = cell;
  const passes = status === 'pass' || status === 'changed';
  const source = findings.find((finding) => finding.source)?.source;
  const heading = [label, ...remarks].join(' · ');
  return {
    category,
    name,
    file: source && path.posix.join(projectDirectory, source.file),
    outcome: ([passes ? undefined : 'skipped', 'failure', 'error'] as const)[exit],
    type: label,
    message: `${exit === 0 ? heading : label}: ${getCellSummary(cell)}`,
    getBody: () => {
      const paragraphs = formatCellParagraphs(cell);
      return paragraphs.length > 0 || remarks.length > 0 ? [escapeLine(heading), ...paragraphs].join('\n\n') : '';
    },
  };
}

/** A passing case with the summary and the notes, and a case for each range of changed lines that nothing executed. */
function createExplorationCases(
  { summary, changedCode }: ExplorationViewModel,
  notes: readonly string[],
  projectDirectory: string,
): JunitTestCase[] {
  return [
    {
      category: 'summary',
      name: 'summary',
      type: 'summary',
      message: summary,
      getBody: () => escapeText([summary, ...notes].join('\n')),
    },
    ...changedCode.unexecutedRanges.map(
      ({ file, location, text }): JunitTestCase => ({
        category: 'changed lines',
        name: location,
        file: path.posix.join(projectDirectory, file),
        outcome: changedCode.causesFailure ? 'failure' : 'skipped',
        type: 'not executed',
        message: formatUnexecutedMessage(location),
        getBody: () => escapeLine(text),
      }),
    ),
  ];
}

/** The problems, and the verdict: the file must fail whenever the command does, and must not be empty. */
function createSummaryCases(
  { title, exit, verdict, advice, problems, notes }: ReportViewModel,
  suites: readonly JunitTestSuite[],
): JunitTestCase[] {
  const cases = problems.map(
    ({ code, message, next }): JunitTestCase => ({
      category: 'problems',
      name: code,
      outcome: code === 'stale-expectation' ? 'failure' : 'error',
      type: code,
      message,
      getBody: () => escapeText([message, next].filter(Boolean).join('\n')),
    }),
  );
  const isReported =
    cases.length > 0 ||
    suites.some((suite) => countOutcomes(suite.cases, 'failure') + countOutcomes(suite.cases, 'error') > 0);
  const verdictCase: JunitTestCase = {
    category: 'summary',
    name: title,
    outcome: exit === 0 ? undefined : exit === 1 ? 'failure' : 'error',
    type: 'verdict',
    message: verdict,
    getBody: () => escapeText([verdict, ...advice.map(({ text }) => text), ...notes].join('\n')),
  };
  const isVerdictNeeded = exit > 0 ? !isReported || advice.length > 0 : advice.length > 0 || suites.length === 0;
  return isVerdictNeeded ? [...cases, verdictCase] : cases;
}
