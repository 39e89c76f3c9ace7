// The labels and the verdict of a rehearsal, for every reporter.
import type { Direction, RehearsalReport, SwitchReport } from '../../core/rehearsal/report.js';
import { formatCount, formatNameList } from '../format/text.js';
import { groupBy } from './result-groups.js';

export const DIRECTION_LABELS: Readonly<Record<Direction, string>> = {
  upgrade: 'upgrade',
  rollback: 'plain rollback',
  decline: 'rollback by declining',
  'roll-forward': 'roll forward',
};

/** Two builds can number their points differently, so a label counts the waits for one thing on the run's first build. */
export function createPointLabels(rehearsals: readonly SwitchReport[]): Map<SwitchReport, string> {
  const groups = groupBy(rehearsals, ({ scenario, builds, point }) =>
    JSON.stringify([scenario, builds[0], point.waitingFor]),
  );
  return new Map(
    groups.flatMap((runs) => {
      const indexes = [...new Set(runs.map(({ point }) => point.index))].sort((a, b) => a - b);
      return runs.map((run) => {
        const occurrence = indexes.indexOf(run.point.index) + 1;
        return [run, `${run.point.waitingFor}${occurrence > 1 ? ` #${occurrence}` : ''}`] as const;
      });
    }),
  );
}

/** The switches of one scenario at one waiting point, in all directions. */
export interface WaitingPointRow {
  readonly scenario: string;
  readonly label: string;
  readonly switches: readonly SwitchReport[];
}

export function groupByWaitingPoint(rehearsals: readonly SwitchReport[]): WaitingPointRow[] {
  const labels = createPointLabels(rehearsals);
  // A point that one build adds shifts the later ones, so the highest index gives the order.
  const getMaxIndex = ({ switches }: WaitingPointRow): number => Math.max(...switches.map(({ point }) => point.index));
  return [...Map.groupBy(rehearsals, ({ scenario }) => scenario)].flatMap(([scenario, scenarioSwitches]) =>
    [...Map.groupBy(scenarioSwitches, (report) => labels.get(report) ?? '')]
      .map(([label, switches]) => ({ scenario, label, switches }))
      .sort((a, b) => getMaxIndex(a) - getMaxIndex(b) || b.switches.length - a.switches.length),
  );
}

/** The outcome of the switches in one cell: `finished`, `mixed`, `incorrect`, `unfinished` or `stuck`. */
export function getOutcomeLabel(switches: readonly SwitchReport[]): string {
  const broken = switches.find(({ faults }) => faults.length > 0);
  if (broken) return broken.outcome === 'finished' ? 'incorrect' : broken.outcome;
  return switches.some(({ warnings }) => warnings.length > 0) ? 'mixed' : 'finished';
}

/** Whether a direction was rehearsed, at least in part, and nothing broke. */
export function isUnbroken({ verdict }: RehearsalReport, direction: Direction): boolean {
  return verdict[direction].status === 'works' || verdict[direction].status === 'incomplete';
}

/** The worker option that declines the new patches, if that is the only rollback that works. */
export function formatDeclineCallback({ declining, verdict }: RehearsalReport): string | undefined {
  if (!declining?.patches.length || verdict.decline.status !== 'works' || verdict.rollback.status === 'works')
    return undefined;
  return `patchActivationCallback: ({ patchId }) => !${JSON.stringify(declining.patches)}.includes(patchId),`;
}

/** The verdict, not escaped. The text of `formatDeclineCallback` follows the last sentence. */
export function formatVerdictSentences(report: RehearsalReport): string[] {
  const { exit, from, to, verdict, declining, demands, problems, rehearsals } = report;
  if (exit === 2) return ['The rehearsal could not be completed, so there is no verdict.'];
  const subject = `The upgrade from ${from} to ${to}`;
  const headline = !isUnbroken(report, 'upgrade')
    ? `${subject} is not safe: ${describeBreaks(report, 'upgrade')}.`
    : `${subject} ${verdict.upgrade.status === 'works' ? 'is safe' : 'breaks no scenario'}${exit === 0 ? '' : `, but ${describeFailureReason(report)}`}.`;
  if (problems.length > 0) return [headline, 'Rollback was not rehearsed for every scenario.'];

  const mixedCount = rehearsals.filter(({ warnings }) => warnings.length > 0).length;
  const sentences = [
    headline,
    verdict.rollback.status === 'works' && `A plain rollback works: deploy ${from} again.`,
    verdict.rollback.status === 'breaks' &&
      `A plain rollback does not work${demands.plainRollback ? ', and --require-plain-rollback is set' : ''}: ${describeBreaks(report, 'rollback')}.`,
    verdict['roll-forward'].status === 'works' &&
      `Runs that a rollback left stuck or declined finish once ${to} is deployed again.`,
    verdict['roll-forward'].status === 'breaks' &&
      `Deploying ${to} again after a rollback does not work: ${describeBreaks(report, 'roll-forward')}.`,
    mixedCount > 0 &&
      `After ${formatCount(mixedCount, 'switch', 'switches')}, a run executed a mix of old and new behaviour${demands.strict ? ', which fails with --strict' : ''}.`,
    verdict.decline.status === 'breaks' && `Declining patches does not work: ${describeBreaks(report, 'decline')}.`,
    verdict.decline.status === 'unavailable' && `The SDK of ${to} is too old to decline patches.`,
    verdict.rollback.status === 'breaks' &&
      verdict.decline.status === 'not-needed' &&
      `${to} has no new patch to decline.`,
    (['upgrade', 'rollback', 'decline'] as const).every((direction) => !isUnbroken(report, direction)) &&
      'No rollback works.',
    !!declining?.unreached.length &&
      `No scenario reaches patch ${declining.unreached.join(', ')}, so it was not rehearsed.`,
    !!formatDeclineCallback(report) &&
      `To roll back by declining, keep ${to} deployed, and add this to its worker options. The SDK marks the option experimental.`,
  ];
  return sentences.filter((sentence) => sentence !== false);
}

/** For a rehearsal that fails although its upgrade does not break. */
function describeFailureReason(report: RehearsalReport): string {
  if (!isUnbroken(report, 'rollback') && !isUnbroken(report, 'decline')) return 'no rollback works';
  if (!isUnbroken(report, 'rollback') && report.demands.plainRollback) return 'a plain rollback breaks runs';
  return report.verdict['roll-forward'].status === 'breaks'
    ? 'rolling forward after a rollback breaks runs'
    : 'it does not pass --strict';
}

/** Only the table names the waiting points, so that each is listed once. */
function describeBreaks({ rehearsals, verdict }: RehearsalReport, direction: Direction): string {
  const brokenRows = groupByWaitingPoint(rehearsals).filter(({ switches }) =>
    switches.some((report) => report.direction === direction && report.faults.length > 0),
  );
  const listScenarios = (items: readonly { scenario: string }[]): string =>
    formatNameList([...new Set(items.map(({ scenario }) => scenario))]);
  return brokenRows.length > 0
    ? `it breaks ${formatCount(brokenRows.length, 'waiting point')} of ${listScenarios(brokenRows)}`
    : `it breaks new or closed runs of ${listScenarios(verdict[direction].faults)}`;
}
