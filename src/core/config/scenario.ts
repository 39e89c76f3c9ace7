import type { ScenarioConfig, ScenarioStep } from './recording-config.js';

export interface Scenario extends ScenarioConfig {
  readonly name: string;
  readonly steps: ScenarioStep[];
}

/** "signal approve", "wait for activity charge". */
export function formatScenarioStep({ signal, update, query, cancel, waitFor, hold, stop }: ScenarioStep): string {
  if (signal) return `signal ${signal}`;
  if (update) return `update ${update}`;
  if (query) return `query ${query}`;
  if (hold) return `hold ${hold}`;
  if (cancel) return 'cancel';
  if (stop) return 'stop';
  if (!waitFor) return 'function';
  if (waitFor === 'end') return 'wait for the end';
  if ('timers' in waitFor) return 'wait for timers';
  return 'query' in waitFor ? `wait for query ${waitFor.query}` : `wait for activity ${waitFor.activity}`;
}

export function appliesToBuild({ builds }: Scenario, build: string): boolean {
  return builds?.includes(build) ?? true;
}
