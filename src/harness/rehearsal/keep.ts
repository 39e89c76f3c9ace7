import path from 'node:path';
import type { Report } from '../../core/check/report.js';
import type { Scenario } from '../../core/config/scenario.js';
import { ReplayCheckError } from '../../core/error.js';
import type { GoldenEntry } from '../../core/golden/manifest.js';
import { DIRECTIONS } from '../../core/rehearsal/report.js';
import { getTrialDirectoryName, type KeepFilter, matchesKeepFilter } from '../../core/rehearsal/trial.js';
import type { Checker } from '../check/checker.js';
import { GoldenHistoryStore, resolveGoldenRoot } from '../golden/golden-history-store.js';
import type { RecordedHistory } from '../golden/recorded-history.js';
import { writeGoldenHistories } from '../golden/write-golden-histories.js';
import type { Project } from '../project/project.js';
import type { TrialWithHistories } from './replay-trials.js';

export interface KeepOptions {
  /** Keep every history, or those that any of the filters matches. */
  readonly keep?: boolean | readonly KeepFilter[] | undefined;
  /** The parent directory of their directories. By default, beside the goldens. */
  readonly keepIn?: string | undefined;
}

export interface KeepPlan {
  readonly filters: readonly KeepFilter[];
  readonly directory: string;
}

/** Rejects a filter that can match nothing, before any work is done. */
export function createKeepPlan(
  project: Project,
  scenarios: readonly Scenario[],
  { keepIn, keep = keepIn !== undefined }: KeepOptions,
): KeepPlan | undefined {
  if (!keep) return undefined;
  const filters = keep === true ? [{}] : keep;
  const assertKnownName = (kind: string, name: string | undefined, known: readonly string[]): void => {
    if (!name || known.includes(name)) return;
    throw new ReplayCheckError('bad-flag', `--keep names the ${kind} "${name}", which this rehearsal does not have.`, {
      next: known.length > 0 ? `It has: ${[...new Set(known)].join(', ')}.` : undefined,
    });
  };
  for (const { direction, scenario, hold } of filters as readonly KeepFilter[]) {
    const selected = scenarios.filter(({ name }) => !scenario || name === scenario);
    const holds = selected.flatMap(({ steps }) => steps.flatMap((step) => step.hold ?? []));
    assertKnownName('direction', direction, [...DIRECTIONS, 'new-run']);
    assertKnownName(
      'scenario',
      scenario,
      scenarios.map(({ name }) => name),
    );
    assertKnownName('hold', hold, direction === 'new-run' ? [] : holds);
  }
  return { filters, directory: keepIn ? path.resolve(project.cwd, keepIn) : resolveGoldenRoot(project) };
}

/** Writes the selected histories that have no golden with the same path and statuses. Resolves to all their files. */
export async function keepHistories(
  project: Project,
  { filters, directory }: KeepPlan,
  trials: readonly TrialWithHistories[],
  { checker, replay }: { checker: Checker; replay: Report },
): Promise<string[]> {
  const groups = new Map<
    string,
    { store: GoldenHistoryStore; newHistories: RecordedHistory[]; equivalentGoldens: GoldenEntry[] }
  >();
  for (const trial of trials.filter((each) => filters.some((filter) => matchesKeepFilter(each, filter)))) {
    const name = getTrialDirectoryName(trial);
    const group = groups.get(name) ?? {
      store: new GoldenHistoryStore(path.join(directory, name), project.root),
      newHistories: [],
      equivalentGoldens: [],
    };
    groups.set(name, group);
    for (const [index, history] of trial.recordedHistories.entries()) {
      const statuses = replay.results
        .filter(({ history }) => history === trial.histories[index])
        .map(({ status }) => status);
      const equivalentGolden = await group.store.findEquivalentGolden(history, async (source) =>
        (await checker.check(source)).every(({ result }, column) => result.status === statuses[column]),
      );
      if (equivalentGolden) group.equivalentGoldens.push(equivalentGolden);
      else group.newHistories.push(history);
    }
  }
  const all = [...groups.values()];
  const added = await writeGoldenHistories(
    project.root,
    new Map(all.map(({ store, newHistories }) => [store, newHistories])),
  );
  return [
    ...added.values(),
    ...all.flatMap(({ store, equivalentGoldens }) => equivalentGoldens.map((each) => store.getSource(each).name)),
  ].sort();
}
