import { formatLiteral, formatObject, formatProperty } from '../discovery/code-format.js';
import type { ScenarioDraft, WorkerScenarios } from './scenario-selection.js';

const MAX_NAME_LENGTH = 70;
const SCENARIOS_COMMENT = `// Scenarios say how \`replay-check record\` starts and drives runs. Replace the generated values with realistic ones.
// Steps look like { signal: 'approve' } or { update: 'add', args: [1] }. Each activity that a run reaches needs a
// fake, unless the config lists it in realActivities.`;

export interface WorkerConfigDraft extends Omit<WorkerScenarios, 'uncoveredTypes'> {
  readonly name: string;
  /** The worker's config keys, except `scenarios`. */
  readonly keys: object;
}

/** The text of a config. It imports only types, so it loads wherever replay-check is installed. */
export function formatConfigFile(workers: readonly WorkerConfigDraft[], isTyped: boolean): string {
  const isSingle = workers.length === 1;
  const [scenarioNames, variableNames] = [new Set<string>(), new Set<string>()];
  const declarations: string[] = [];
  const workerObjects = workers.map(({ name, keys, scenarios, sharedFakes }) => {
    const stem = isSingle
      ? 'activities'
      : `${name.replace(/[\W_]+(.?)/g, (_, letter) => letter.toUpperCase())}Activities`;
    const variable = Object.keys(sharedFakes).length > 0 && reserveName(stem.replace(/^\d/, '_$&'), '', variableNames);
    if (variable) declarations.push(`const ${variable} = ${formatObject(formatEntries(sharedFakes))};`);
    const entries = scenarios.map((scenario) => {
      const scenarioName = scenario.workflow.replace(/^-|[^\w-]/g, '_').slice(0, MAX_NAME_LENGTH);
      return formatProperty(reserveName(scenarioName, '-', scenarioNames), formatScenario(scenario, variable));
    });
    return formatObject([
      ...formatEntries(keys),
      `${isSingle ? `${SCENARIOS_COMMENT}\n` : ''}scenarios: ${formatObject(entries)}`,
    ]);
  });
  const workerEntries = workers.map(({ name }, index) => formatProperty(name, workerObjects[index] as string));
  const config = isSingle
    ? workerObjects[0]
    : formatObject([`${SCENARIOS_COMMENT}\nworkers: ${formatObject(workerEntries)}`]);
  const sections = isTyped
    ? [
        "import type { Config } from 'replay-check';",
        ...declarations,
        `const config: Config = ${config};`,
        'export default config;',
      ]
    : [...declarations, `/** @type {import('replay-check').Config} */\nexport default ${config};`];
  return `${sections.join('\n\n')}\n`;
}

/** `stem`, or `stem` with the first number that makes it unique. */
function reserveName(stem: string, separator: string, reserved: Set<string>): string {
  let name = stem;
  for (let suffix = 2; reserved.has(name); suffix++) name = `${stem}${separator}${suffix}`;
  reserved.add(name);
  return name;
}

function formatScenario({ activities, ...keys }: ScenarioDraft, fakesVariable: string | false): string {
  const ownFakes = formatEntries(activities);
  const fakes =
    ownFakes.length > 0
      ? formatObject([...(fakesVariable ? [`...${fakesVariable}`] : []), ...ownFakes])
      : fakesVariable;
  return formatObject([...formatEntries(keys), ...(fakes ? [formatProperty('activities', fakes)] : [])]);
}

function formatEntries(object: object): string[] {
  return Object.entries(object).map(([key, value]) => formatProperty(key, formatLiteral(value)));
}
