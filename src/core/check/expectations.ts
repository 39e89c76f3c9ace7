import picomatch from 'picomatch';
import type { BreakExpectation, Expectation } from '../config/config.js';
import type { Exploration } from '../exploration/exploration-report.js';
import { FINDING_KINDS } from '../finding-kinds.js';
import type { ExpectationReport, HistoryScope, Result } from './report.js';

export type { HistoryScope };

/** Applies the config's expectations to results, and counts the matches of each. */
export class ExpectationMatcher {
  readonly #entries;
  readonly #breakExpectations: readonly BreakExpectation[];

  constructor(allExpectations: readonly (Expectation | BreakExpectation)[]) {
    this.#breakExpectations = allExpectations.filter((entry) => 'break' in entry);
    const expectations = allExpectations.filter((entry) => 'status' in entry);
    // Each named build and each pattern gets its own entry, since each can become stale separately.
    this.#entries = expectations.flatMap((expectation) =>
      [expectation.build].flat().flatMap((build) =>
        [expectation.history].flat().map((history) => {
          const pattern = history?.replace(/^\.\//, '').replace(/\/$/, '');
          const matches = pattern && picomatch([pattern, `${pattern}/**`], { dot: true });
          const selects = (name: string): boolean => !matches || name === pattern || matches(name);
          return { expectation, build, pattern, selects, selected: 0, accepted: 0, appliesToEach: false };
        }),
      ),
    );
  }

  apply(result: Result): Result {
    let reason: string | undefined;
    for (const entry of this.#entries) {
      const { marker, status, finding } = entry.expectation;
      if ((entry.build ?? result.build) !== result.build || !entry.selects(result.history)) continue;
      if (marker && !result.markers?.some(({ id, deprecated }) => id === marker && !deprecated)) continue;
      entry.selected++;
      entry.appliesToEach ||= Boolean(marker) || entry.pattern === result.history;
      const causes = result.findings.filter(({ kind }) => FINDING_KINDS[kind] === status);
      if (
        result.status !== status ||
        !causes.every(({ kind, patchId }) => (!finding || kind === finding) && (!marker || patchId === marker))
      )
        continue;
      entry.accepted++;
      reason ??= entry.expectation.reason;
    }
    return reason === undefined ? result : { ...result, expected: reason, exit: 0 };
  }

  createBreakReports({ workflows }: Exploration): ExpectationReport[] {
    const ids = workflows.flatMap(({ counterexamples }) => counterexamples.map(({ id }) => id));
    return this.#breakExpectations.map(({ break: id, reason }) => {
      const count = ids.filter((other) => other === id).length;
      return { reason, break: id, selected: count, accepted: count, stale: false };
    });
  }

  createReports(builds: readonly string[], scope: HistoryScope): ExpectationReport[] {
    return this.#entries
      .filter(({ build }) => (build === undefined ? builds.length > 0 : builds.includes(build)))
      .map(({ expectation: { reason }, build, pattern, selected, accepted, appliesToEach }) => {
        // A subset of the histories can disprove only an expectation that must hold for every history that it selects.
        const disproved = { all: true, given: selected > 0, part: appliesToEach }[scope];
        return {
          reason,
          ...(build && { build }),
          ...(pattern && { history: pattern }),
          selected,
          accepted,
          stale: accepted === 0 && disproved,
        };
      });
  }
}
