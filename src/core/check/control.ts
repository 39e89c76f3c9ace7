import type { Result } from './report.js';

/** The control uses the candidate whose rank sorts first: the configured step, then the shortest history, then by name. */
export function computeControlRank(
  step: string | undefined,
  configuredStep: string | undefined,
  { events, history, index }: Pick<Result, 'events' | 'history' | 'index'>,
): string {
  return [Number(step !== configuredStep), String(events).padStart(9, '0'), history, index].join(' ');
}

/** A passing history and the step that the control renames in it. */
export interface ControlCandidate<Source> {
  readonly history: string;
  readonly step: string;
  readonly source: Source;
  readonly rank: string;
}

/** Selects each build's control candidate. The selection does not depend on the order of the results. */
export class ControlSelector<Source> {
  readonly #candidateByBuild = new Map<string, ControlCandidate<Source>>();
  readonly #configuredStep: string | undefined;

  constructor(configuredStep: string | undefined) {
    this.#configuredStep = configuredStep;
  }

  addCandidate(result: Result, step: string | undefined, source: Source): void {
    if (result.status !== 'pass' || !step) return;
    const rank = computeControlRank(step, this.#configuredStep, result);
    const best = this.#candidateByBuild.get(result.build);
    if (!best || rank < best.rank)
      this.#candidateByBuild.set(result.build, { history: result.history, step, source, rank });
  }

  getCandidate(buildName: string): ControlCandidate<Source> | undefined {
    return this.#candidateByBuild.get(buildName);
  }
}
