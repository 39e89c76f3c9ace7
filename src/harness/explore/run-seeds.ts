import type { ParsedConfig } from '../../core/config/config.js';
import { assignChoices } from '../../core/exploration/search.js';
import type { HistorySource } from '../../core/history/history.js';
import { NO_CHOICES, type RunChoices } from '../../core/simulation/choices.js';
import { EVENT_LIMIT_KEY } from '../../core/simulation/run-driver.js';
import { compareText } from '../../core/text.js';
import { captureActivations } from './continue-history.js';
import { createSearchContext } from './continue-run.js';
import type { ExplorableBuild } from './explorable-build.js';

const MAX_SEED_COUNT = 8;
/** The histories of one type that are kept, one for each kind of run. */
const MAX_GROUP_COUNT = 200;

/** The histories of a check, as starting points of the search and as coverage of changed lines. */
export class SeedHistories {
  readonly #groupsByType = new Map<string, Map<string, HistorySource>>();

  /** The choice of histories must not depend on the order in which they arrive. */
  addHistory(workflowType: string, groupKey: string, source: HistorySource): void {
    const groups = this.#groupsByType.getOrInsertComputed(workflowType, () => new Map());
    const kept = groups.get(groupKey);
    if (!kept || compareText(source.name, kept.name) < 0) groups.set(groupKey, source);
    if (groups.size > MAX_GROUP_COUNT) groups.delete([...groups.keys()].sort().at(-1) as string);
  }

  hasType(workflowType: string): boolean {
    return this.#groupsByType.has(workflowType);
  }

  listSources(workflowType: string): HistorySource[] {
    return [...(this.#groupsByType.get(workflowType)?.values() ?? [])].sort((a, b) => compareText(a.name, b.name));
  }

  /** Choices that repeat the histories on `build`. Hidden payloads give the order of events, but no value. */
  async createSeeds(workflowType: string, build: ExplorableBuild): Promise<RunChoices[]> {
    const sources = this.listSources(workflowType).slice(0, MAX_SEED_COUNT);
    const captures = (await Promise.all(sources.map((source) => captureActivations(build, source)))).filter(
      (capture) => capture !== undefined,
    );
    if (captures.length === 0) return [];
    const choices = assignChoices(NO_CHOICES, [[EVENT_LIMIT_KEY, 0]]);
    const requests = captures.map((prefix) => ({ prefix, choices, withDetail: true }));
    const observations = await build.pool.run('observeRuns', createSearchContext(workflowType), requests);
    return observations.map(({ recordedChoices = NO_CHOICES }, index) =>
      captures[index]?.hidesValues ? { values: recordedChoices.values } : recordedChoices,
    );
  }

  /** Replays the histories of `workflowType` with probes, until `isDone`. */
  async recordCoverage(workflowType: string, build: ExplorableBuild, isDone: () => boolean): Promise<void> {
    for (const source of this.listSources(workflowType)) {
      const capture = isDone() ? undefined : await captureActivations(build, source);
      for (const { feedback } of capture ? await build.pool.run('replayRuns', [capture]) : [])
        build.recordCoverage(feedback);
    }
  }
}

/** The arguments and messages of the config's scenarios for `workflowType`. */
export function listScenarioSeeds({ scenarios = {} }: ParsedConfig, workflowType: string): RunChoices[] {
  return Object.values(scenarios)
    .filter(({ workflow }) => workflow === workflowType)
    .map(({ args, steps = [] }) => {
      const seedValues = new Map<string, unknown>([['input', args]]);
      for (const step of steps as readonly Record<string, unknown>[]) {
        const kind = ['signal', 'update'].find((name) => typeof step[name] === 'string');
        if (!kind) continue;
        const prefix = `${kind}:${step[kind]}#`;
        seedValues.set(
          `${prefix}${[...seedValues.keys()].filter((key) => key.startsWith(prefix)).length + 1}`,
          step.args,
        );
      }
      return { ...NO_CHOICES, seedValues };
    });
}
