import { computeResults } from '../../core/check/compute-results.js';
import type { Result } from '../../core/check/report.js';
import type { ExportedRun, GeneratedRun } from '../../core/exploration/generated-run.js';
import type { Finding } from '../../core/finding.js';
import type { HistorySource } from '../../core/history/history.js';
import { isBreakingStatus, type Status } from '../../core/status.js';
import type { ExplorableBuild } from './explorable-build.js';

/** Runs are generated on `source` and replayed on `target`. They are one build when it is explored against itself. */
export interface BuildPair {
  readonly source: ExplorableBuild;
  readonly target: ExplorableBuild;
  /** The `fix` command line that findings advise. */
  readonly fixCommand?: string | undefined;
}

/** A generated run with the verdict of an ordinary check. */
export interface CheckedRun extends Pick<ExportedRun, 'history' | 'input' | 'events'> {
  /** `error`: the history does not replay on the build that generated it. */
  readonly status: Status;
  readonly findings: readonly Finding[];
}

export function createGeneratedSource(bytes: Uint8Array): HistorySource {
  return { name: 'generated run', bytes, hasStandardRetryDefaults: true };
}

/** Checks a generated run with the real core: first as an open run, which is what a release can strand. */
export async function checkGeneratedRun(
  pair: BuildPair,
  run: GeneratedRun,
  exported: ExportedRun,
): Promise<CheckedRun> {
  const { history, openHistory } = exported;
  const open = openHistory && (await checkHistory(pair, openHistory));
  if (open && (open.status === 'error' || isBreakingStatus(open.status)))
    return { ...exported, ...open, history: openHistory };
  const whole = await checkHistory(pair, history);
  // Core rejects some closing tasks on any build, such as one that also accepts two updates. They prove nothing.
  if (open && whole.status === 'error') return { ...exported, ...open, history: openHistory };
  if (!open || !isBreakingStatus(whole.status) || run.hasQueryHandler) return { ...exported, ...whole };
  const { source, package: inPackage, eventId, timeline, message } = whole.findings[0] ?? {};
  const finding: Finding = {
    kind: 'closed-run-differs',
    message: `${message} Only a closed run shows this, in its last workflow task. No worker replays a closed run unless it is queried or reset, and this workflow has no query handler.`,
    source,
    package: inPackage,
    eventId,
    timeline,
  };
  return { ...exported, status: 'changed', findings: [finding] };
}

async function checkHistory(
  { source, target, fixCommand }: BuildPair,
  bytes: Uint8Array,
): Promise<Pick<CheckedRun, 'status' | 'findings'>> {
  const builds = source === target ? [target] : [target, source];
  const entries = await Promise.all(
    builds.map(async (build) => {
      const [analyzed] = await build.replayer.analyzeSource(createGeneratedSource(bytes));
      return {
        build: { name: build.name, role: build === target ? 'checked' : 'baseline' } as const,
        analysis: analyzed?.analysis,
      };
    }),
  );
  const results = computeResults(
    entries as Parameters<typeof computeResults>[0],
    { history: '' },
    { strict: false, fixCommand },
  );
  const [{ status, findings, blame }, original] = results as [Result, Result?];
  if (original && (original.status === 'error' || isBreakingStatus(original.status)))
    return { status: 'error', findings: original.findings };
  const isUnchanged = status === 'unchecked' || (status === 'changed' && original && blame !== 'this-change');
  return isUnchanged ? { status: 'pass', findings: [] } : { status, findings };
}
