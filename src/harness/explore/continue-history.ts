import type { RunSummary } from '../../core/continuation/open-run.js';
import { findPendingActivityProblems } from '../../core/continuation/pending-activities.js';
import type { SearchContext } from '../../core/exploration/generated-run.js';
import type { Finding } from '../../core/finding.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import type { HistorySource } from '../../core/history/history.js';
import type { RunChoices } from '../../core/simulation/choices.js';
import { isBreakingStatus } from '../../core/status.js';
import type { ActivationCapture } from '../replay/replay-settings.js';
import { findContinuationFindings } from './continue-run.js';
import type { ExplorableBuild } from './explorable-build.js';

/** The activations of a history on `build`, unless it does not replay there. */
export async function captureActivations(
  build: ExplorableBuild,
  source: HistorySource,
): Promise<(ActivationCapture & { summary?: RunSummary | undefined }) | undefined> {
  const [analyzed] = await build.replayer.analyzeSource(source, { captureActivations: true, summarize: 'pending' });
  const { capture, findings = [], summary } = analyzed?.analysis ?? {};
  return capture && !isBreakingStatus(getFindingsStatus(findings)) ? { ...capture, summary } : undefined;
}

/** What goes wrong when the open run of `source` goes on on `build`. */
export async function continueHistory(
  source: HistorySource,
  build: ExplorableBuild,
  baseline: ExplorableBuild,
  context: SearchContext,
  seeds: readonly RunChoices[] = [],
): Promise<Finding[]> {
  const [own, original] = await Promise.all([captureActivations(build, source), captureActivations(baseline, source)]);
  if (!own || !original) return [];
  return findContinuationFindings({ build, baseline, prefixes: [own, original], context }, own.hidesValues, seeds);
}

/** The findings for the pending activities of a run. `baseline` is absent unless the run replays on it. */
export async function checkPendingActivities(
  summary: Pick<RunSummary, 'pendingActivities' | 'taskQueue'>,
  build: ExplorableBuild,
  baseline: ExplorableBuild | undefined,
): Promise<Finding[]> {
  if (summary.pendingActivities.length === 0) return [];
  const [host, baselineHost] = await Promise.all([build.getActivityHost(), baseline?.getActivityHost()]);
  return findPendingActivityProblems(summary, host, baselineHost);
}
