import { type Coverage, CoverageCollector, createLineCount } from '../../core/coverage/coverage.js';
import { ReplayCheckError } from '../../core/error.js';
import { findHistoryProblems, toRunReference } from '../../core/patches/history-basis.js';
import {
  type InstrumentedReplayOptions,
  replayInstrumented,
  selectTargetBuild,
} from '../coverage/instrumented-replay.js';
import { loadProject, planBuilds } from '../project/project.js';

export interface CoverageOptions extends InstrumentedReplayOptions {
  /** The minimum line coverage, in percent. */
  readonly threshold?: number | undefined;
}

/** Measures which of a build's code its histories execute. It prints nothing, and rejects only if it can't start. */
export async function coverage(options: CoverageOptions = {}): Promise<Coverage> {
  const { threshold, allowEmpty } = options;
  if (threshold !== undefined && !(threshold >= 0 && threshold <= 100)) {
    throw new ReplayCheckError('bad-flag', 'The threshold must be a percentage from 0 to 100.');
  }
  const project = await loadProject(options);
  const build = selectTargetBuild(
    planBuilds(project, { ...options, against: options.builds?.length ? false : undefined }),
  );
  const collector = new CoverageCollector();
  const { outline, basis, workflowTypes, ...replaySummary } = await replayInstrumented(
    project,
    build,
    new URL('../coverage/coverage-process.js', import.meta.url),
    options,
    (replay, { result }) => collector.add(replay, toRunReference(result)),
  );

  const files = collector.summarizeFiles(outline.lines);
  const sumLineCounts = (key: 'covered' | 'total'): number => files.reduce((total, file) => total + file[key], 0);
  const lines = createLineCount(sumLineCounts('covered'), sumLineCounts('total'));
  const problems = [...replaySummary.problems, ...findHistoryProblems(basis, collector.unchecked, allowEmpty)];
  const isBelowThreshold = threshold !== undefined && (lines.covered * 100) / (lines.total || 1) < threshold;
  return {
    version: 1,
    exit: problems.length > 0 ? 2 : isBelowThreshold ? 1 : 0,
    basis,
    workflowTypes: collector.summarizeWorkflowTypes(workflowTypes),
    gates: collector.summarizeGates(outline.sites),
    files,
    lines,
    ...(threshold !== undefined && { threshold }),
    notReplayed: collector.notReplayed,
    problems,
  };
}
