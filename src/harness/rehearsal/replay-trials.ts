import type { Report, Result } from '../../core/check/report.js';
import { adviseOnOwnHistory } from '../../core/findings/patch-advice.js';
import type { HistorySource } from '../../core/history/history.js';
import { getRunsAtPoint } from '../../core/rehearsal/scenario-run.js';
import { getTrialDirectoryName, isSwitchTrial, type Trial } from '../../core/rehearsal/trial.js';
import type { TrialHistoryNames } from '../../core/rehearsal/verdict.js';
import type { LiveRun } from '../../core/scenario/execution-snapshot.js';
import type { Checker } from '../check/checker.js';
import { createRecordedHistory, type GoldenBuildMetadata, type RecordedHistory } from '../golden/recorded-history.js';

/** `histories[i]` is the name of `recordedHistories[i]`. */
export type TrialWithHistories = Trial & TrialHistoryNames & { readonly recordedHistories: readonly RecordedHistory[] };

/** Replays each trial's histories on every build: complete, and truncated at the switch. */
export async function replayTrials(
  checker: Checker,
  trials: readonly Trial[],
  buildMetadata: readonly GoldenBuildMetadata[],
): Promise<{ trials: TrialWithHistories[]; replay: Report }> {
  const sources: HistorySource[] = [];
  const trialsWithHistories = trials.map((trial): TrialWithHistories => {
    const { scenarioRun } = trial;
    const builds = scenarioRun.builds.flatMap((build) => buildMetadata.find(({ name }) => name === build) ?? []);
    const slot = isSwitchTrial(trial) ? { switchedAt: trial.switchedAt } : {};
    const recordRun = (run: LiveRun): RecordedHistory => createRecordedHistory(run, scenarioRun, builds, slot);
    const addSource = (history: RecordedHistory, suffix: string): string => {
      const name = `${getTrialDirectoryName(trial)}/${history.baseName}${suffix}`;
      sources.push(history.toSource(name));
      return name;
    };
    const recordedHistories = scenarioRun.runs.map(recordRun);
    const waitingRuns = isSwitchTrial(trial) ? getRunsAtPoint(scenarioRun, trial.point) : [];
    return {
      ...trial,
      recordedHistories,
      histories: recordedHistories.map((history) => addSource(history, '')),
      waitingHistories: waitingRuns.map((run) => addSource(recordRun(run), '.waiting')),
    };
  });
  const results: Result[] = [];
  await checker.checkAll(sources, (checked) => {
    for (const { result } of checked) {
      // The directory of a history is named for the builds that executed its run.
      const isOwnHistory = result.history.startsWith(`${result.build}/`);
      results.push(isOwnHistory ? { ...result, findings: result.findings.map(adviseOnOwnHistory) } : result);
    }
  });
  return { trials: trialsWithHistories, replay: await checker.report(results, 'part', { allowEmpty: true }) };
}
