import type { Finding } from '../finding.js';
import { getFindingsStatus } from '../finding-kinds.js';
import { compareWithBaseline } from '../findings/baseline-comparison.js';
import { HIDDEN } from '../privacy/redaction.js';
import { getExitCode, isBreakingStatus, type Status } from '../status.js';
import type { HistoryAnalysis } from './history-analysis.js';
import type { Blame, BuildReport, Result } from './report.js';

/** One history on one build of a check. */
export interface BuildAnalysis {
  readonly build: Pick<BuildReport, 'name' | 'role'>;
  readonly analysis: HistoryAnalysis;
}

export interface ResultOptions {
  readonly strict: boolean;
  /** The `fix` command line that findings advise. */
  readonly fixCommand?: string | undefined;
}

/** The results of one history, one per build, each compared with the first baseline's. */
export function computeResults(
  entries: readonly BuildAnalysis[],
  history: Pick<Result, 'history' | 'index'>,
  { strict, fixCommand }: ResultOptions,
): Result[] {
  const baseline = entries.find(({ build }) => build.role === 'baseline');
  // A build that could not run has not read the history.
  const readAnalysis = entries.find(({ analysis }) => analysis.events > 0)?.analysis;

  return entries.map(({ build, analysis }) => {
    const { workflowId, runId, workflowType, events, open } = readAnalysis ?? analysis;
    const { stuck, markers } =
      entries.find((entry) => entry.analysis.stuck || entry.analysis.markers)?.analysis ?? analysis;
    const comparedBaseline = baseline && build !== baseline.build ? baseline : undefined;
    const findings = baseline
      ? compareWithBaseline(analysis.findings, {
          name: baseline.build.name,
          findings: baseline.analysis.findings,
          isSelf: build === baseline.build,
          fixCommand,
        })
      : analysis.findings;
    const status = getFindingsStatus(findings);
    const blame = comparedBaseline && computeBlame(status, findings, comparedBaseline.analysis.findings);
    const isExempt =
      build.role !== 'checked' ||
      (stuck && comparedBaseline && hasSameFailure(findings, comparedBaseline.analysis.findings));
    const exit = getExitCode(status, strict);
    return {
      ...history,
      workflowId,
      runId,
      workflowType,
      events,
      build: build.name,
      status,
      findings,
      open,
      ...(stuck && { stuck }),
      ...(markers && { markers }),
      ...(blame && { blame }),
      exit: exit === 1 && isExempt ? 0 : exit,
    };
  });
}

function hasSameFailure(buildFindings: readonly Finding[], baselineFindings: readonly Finding[]): boolean {
  const [a, b] = [buildFindings[0], baselineFindings[0]];
  // Two different errors can have the same redacted message, so the line that throws is compared too.
  const getThrowingLine = ({ message, source }: Finding): string | undefined =>
    message.includes(HIDDEN) ? source?.excerpt?.lines[source.line - source.excerpt.start]?.trim() : undefined;
  return Boolean(
    a &&
      b &&
      a.kind === b.kind &&
      a.message === b.message &&
      a.eventId === b.eventId &&
      getThrowingLine(a) === getThrowingLine(b),
  );
}

function computeBlame(
  status: Status,
  buildFindings: readonly Finding[],
  baselineFindings: readonly Finding[],
): Blame | undefined {
  const baseline = getFindingsStatus(baselineFindings);
  if (status === 'error' || baseline === 'error') return undefined;
  if (isBreakingStatus(status)) return isBreakingStatus(baseline) ? 'already-broken' : 'this-change';
  if (isBreakingStatus(baseline)) return 'blocks-rollback';
  if (status !== 'changed') return undefined;
  return JSON.stringify(buildFindings.map(({ differences }) => differences)) ===
    JSON.stringify(baselineFindings.map(({ differences }) => differences))
    ? 'already-broken'
    : 'this-change';
}
