import path from 'node:path';
import type { Finding } from '../../core/finding.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import { isBreakingStatus } from '../../core/status.js';
import { truncateText } from '../../core/text.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, escapeText, formatCount } from '../format/text.js';
import { formatCounterexampleFooter, formatGeneratedRun } from '../view-model/cell-text.js';
import { type ChangedCode, formatUnexecutedMessage } from '../view-model/changed-code.js';
import { formatDifferences, formatLocation, splitFixBlocks } from '../view-model/finding-text.js';
import { groupBy } from '../view-model/result-groups.js';
import type { FindingGroup, ReportViewModel } from '../view-model/view-model.js';
import { getViewModel } from './get-view-model.js';
import { formatMarkdownReport } from './markdown.js';
import type { AnyReport, ReporterOutput } from './reporter.js';

/** GitHub shows ten annotations of a level for a step, and the runner cuts a message at 4,096 characters. */
const MAX_ANNOTATIONS_PER_LEVEL = 10;
const MAX_MESSAGE_LENGTH = 4000;
const MAX_TITLE_LENGTH = 250;
/** A step's summary is discarded past 1 MiB, and one step may run several commands. */
const MAX_SUMMARY_BYTES = 250_000;
const LEVELS = ['error', 'warning', 'notice'] as const;

export interface GithubAnnotation {
  readonly level: (typeof LEVELS)[number];
  readonly title: string;
  readonly message: string;
  readonly location?:
    | { readonly file: string; readonly line: number; readonly endLine?: number; readonly col?: number | undefined }
    | undefined;
}

/** Annotations as workflow commands, and the job summary. Only what fails the command is an error. */
export function renderGithub(report: AnyReport, { projectDirectory = '' }: ReportContext): ReporterOutput {
  const viewModel = getViewModel(report);
  const allAnnotations = [
    ...createSummaryAnnotations(viewModel),
    ...viewModel.findingGroups.flatMap((findingGroup) => createGroupAnnotations(findingGroup, projectDirectory)),
    ...(viewModel.exploration ? createCoverageAnnotations(viewModel.exploration.changedCode, projectDirectory) : []),
  ];
  const visibleAnnotations = LEVELS.flatMap((level): GithubAnnotation[] => {
    const annotations = allAnnotations.filter((annotation) => annotation.level === level);
    if (annotations.length <= MAX_ANNOTATIONS_PER_LEVEL) return annotations;
    const kept = annotations.slice(0, MAX_ANNOTATIONS_PER_LEVEL - 1);
    const message = `${formatCount(annotations.length - kept.length, `more ${level}`)}: see the job summary.`;
    return [...kept, { level, title: viewModel.title, message }];
  });
  return {
    text: visibleAnnotations.map((annotation) => `${formatWorkflowCommand(annotation)}\n`).join(''),
    jobSummary: formatMarkdownReport(viewModel, MAX_SUMMARY_BYTES),
  };
}

export function formatWorkflowCommand({ level, title, message, location }: GithubAnnotation): string {
  const properties = Object.entries({ ...location, title: truncateText(title, MAX_TITLE_LENGTH) })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${escapeLine(String(value)).replace(/[%:,]/g, encodeURIComponent)}`);
  return `::${level} ${properties.join(',')}::${escapeText(truncateText(message, MAX_MESSAGE_LENGTH)).replace(/[%\n]/g, encodeURIComponent)}`;
}

function createSummaryAnnotations({
  title,
  exit,
  verdict,
  advice,
  problems,
  findingGroups,
  exploration,
}: ReportViewModel): GithubAnnotation[] {
  const annotations = problems.map(
    ({ message, next }): GithubAnnotation => ({ level: 'error', title, message: joinLines([message, next]) }),
  );
  const isReported =
    annotations.length > 0 ||
    exploration?.changedCode.causesFailure ||
    findingGroups.some(({ sample }) => sample.exit > 0);
  if (advice.length === 0 && (exit === 0 || isReported)) return annotations;
  return [
    ...annotations,
    { level: exit > 0 ? 'error' : 'notice', title, message: joinLines([verdict, ...advice.map(({ text }) => text)]) },
  ];
}

/** One annotation for each source line in the group's findings. */
function createGroupAnnotations(
  { sample, heading, otherHistories, isLocalSource }: FindingGroup,
  projectDirectory: string,
): GithubAnnotation[] {
  const located = sample.findings.map((finding) => ({
    finding,
    location: isLocalSource ? getAnnotationLocation(projectDirectory, finding) : undefined,
  }));
  const groups = groupBy(located, ({ location }) => `${location?.file}:${location?.line}`);
  return (groups.length > 0 ? groups : [[]]).map((group) => {
    const findings = group.map(({ finding }) => finding);
    const status = findings.length > 0 ? getFindingsStatus(findings) : sample.status;
    const causesFailure =
      status === getFindingsStatus(sample.findings) || findings.length === 0 || isBreakingStatus(status);
    const location = group[0]?.location;
    return {
      level: sample.exit > 0 && causesFailure ? 'error' : status === 'pass' ? 'notice' : 'warning',
      title: `${sample.status === 'pass' ? 'note' : sample.label} · ${heading}`,
      message: joinLines([
        ...(sample.explanation ?? []),
        ...findings.map((finding) => formatAnnotationMessage(finding, !location)),
        ...(sample.counterexamples ?? []).flatMap((counterexample) => [
          ...formatGeneratedRun(counterexample),
          formatCounterexampleFooter(counterexample),
        ]),
        otherHistories,
      ]),
      location,
    };
  });
}

function createCoverageAnnotations(
  { unexecutedRanges, causesFailure }: ChangedCode,
  projectDirectory: string,
): GithubAnnotation[] {
  return unexecutedRanges.map(({ file, startLine, endLine, location, isLocalSource }) => {
    const start = isLocalSource
      ? getAnnotationLocation(projectDirectory, { source: { file, line: startLine } })
      : undefined;
    return {
      level: causesFailure ? 'error' : 'warning',
      title: 'changed code not executed',
      message: formatUnexecutedMessage(location),
      location: start && { ...start, endLine },
    };
  });
}

function getAnnotationLocation(
  projectDirectory: string,
  { source }: Pick<Finding, 'source'>,
): GithubAnnotation['location'] {
  if (!source || path.win32.isAbsolute(source.file)) return undefined;
  const file = path.posix.join(projectDirectory, source.file);
  return file.startsWith('../') ? undefined : { file, line: source.line, col: source.column };
}

function formatAnnotationMessage(finding: Finding, withSource: boolean): string {
  return joinLines([
    finding.message,
    formatLocation(withSource ? finding : { package: finding.package }),
    ...formatDifferences(finding.differences ?? []),
    ...splitFixBlocks(finding.fix).map(({ text, code }) => (code ? `  ${text}` : text)),
  ]);
}

function joinLines(texts: readonly (string | undefined)[]): string {
  return texts.filter(Boolean).join('\n');
}
