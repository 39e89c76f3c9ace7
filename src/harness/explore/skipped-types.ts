import { NO_CHOICES } from '../../core/simulation/choices.js';
import { createSearchContext } from './continue-run.js';
import type { TypeOutcome, TypeTask } from './explore-type.js';

/** The value of `VersioningBehavior` for a pinned workflow. */
const PINNED = 1;
const NO_RUNS = { status: 'pass', found: [], notes: [], runCount: 0, pathCount: 0 } as const;

export interface SkipQuestion
  extends Pick<TypeTask, 'workflowType' | 'build' | 'baseline' | 'isInBuild' | 'isInBaseline'> {
  readonly isExcluded: boolean;
  /** A history or a scenario has this type, so it is a workflow. */
  readonly hasRuns: boolean;
}

/** The outcome of a type that needs no exploration, `no-workflow` for another export, or nothing to explore it. */
export async function findSkipOutcome(question: SkipQuestion): Promise<TypeOutcome | 'no-workflow' | undefined> {
  const { workflowType, build, baseline, isInBuild, isInBaseline, hasRuns } = question;
  if (question.isExcluded) return { ...NO_RUNS, skipped: 'excluded' };
  if (baseline && isInBuild && isInBaseline && (await build.hasSameBehavior(baseline, workflowType)))
    return { ...NO_RUNS, rollbackStatus: 'pass', skipped: 'unchanged' };

  // The processes start while the types are read.
  for (const each of new Set([build, baseline])) each?.pool.started.catch(() => {});
  const owner = isInBaseline ? (baseline ?? build) : build;
  const { nonWorkflowExports, children } = await owner.getInterface();
  if (nonWorkflowExports.includes(workflowType) && !hasRuns) return 'no-workflow';
  const mayBeHelper = !hasRuns && !children.some(({ name }) => name === workflowType);
  if (!isInBuild && mayBeHelper && (await owner.getCode()).graph.isCalledDirectly(workflowType)) {
    const reason = `This build no longer exports it. Workflows of ${owner.name} call it as a function, so it may be a helper. If clients start it as a workflow, its open runs would be stuck.`;
    return { ...NO_RUNS, status: 'unchecked', reason };
  }

  const { defaultVersioningBehavior } = owner.bundled.worker;
  if (!baseline || !isInBaseline || !defaultVersioningBehavior) return undefined;
  const [run] = await baseline.pool.run('generateRuns', createSearchContext(workflowType), [NO_CHOICES]);
  const isPinned = run?.versioningBehavior
    ? run.versioningBehavior === PINNED
    : run?.activations.length && defaultVersioningBehavior === 'PINNED';
  return isPinned ? { ...NO_RUNS, skipped: 'pinned' } : undefined;
}
