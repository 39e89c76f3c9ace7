import type { Scenario } from '../../core/config/scenario.js';
import { ReplayCheckError } from '../../core/error.js';
import { getBuildNames, type Project } from '../project/project.js';

/** The scenarios of these names, or all, in the order of the config. */
export function selectScenarios(project: Project, names: readonly string[] = []): Scenario[] {
  const all = Object.entries(project.config.scenarios ?? {}).map(
    ([name, scenario]): Scenario => ({ ...scenario, name, steps: scenario.steps ?? [] }),
  );
  if (all.length === 0) {
    throw new ReplayCheckError('no-scenarios', 'The config has no scenarios.', {
      next: "Add one to replay-check.config.ts: scenarios: { approved: { workflow: 'order', steps: [{ signal: 'approve' }] } }",
    });
  }
  const unknown = names.find((name) => !all.some((each) => each.name === name));
  if (unknown !== undefined) {
    throw new ReplayCheckError('unknown-scenario', `There is no scenario "${unknown}".`, {
      next: `The scenarios are: ${all.map(({ name }) => name).join(', ')}.`,
    });
  }
  const builds = getBuildNames(project);
  for (const scenario of all) {
    const unknownBuild = scenario.builds?.find((name) => !builds.includes(name));
    if (unknownBuild === undefined) continue;
    throw new ReplayCheckError(
      'unknown-build',
      `Scenario ${scenario.name} applies to "${unknownBuild}", which is not a build.`,
      {
        next: `The builds are: ${builds.join(', ')}.`,
      },
    );
  }
  return names.length > 0 ? all.filter(({ name }) => names.includes(name)) : all;
}
