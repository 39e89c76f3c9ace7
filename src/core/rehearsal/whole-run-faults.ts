import type { Report } from '../check/report.js';
import { isBreakingStatus } from '../status.js';
import type {
  Direction,
  DirectionVerdict,
  ReferenceRunReport,
  RehearsalReport,
  RunReport,
  SwitchReport,
} from './report.js';
import { describeUnfinishedRun } from './scenario-run.js';

/** Returns a sentence about `subject` for the first of `histories` that fails on `build`, or no sentence. */
export type ReplayFailureLookup = (subject: string, histories: readonly string[], build: string) => string[];

type WholeRunFault = DirectionVerdict['faults'][number];

export function createReplayFailureLookup({ results }: Report): ReplayFailureLookup {
  const failures = new Map(
    results
      .filter(({ status }) => isBreakingStatus(status))
      .map((result) => [`${result.build} ${result.history}`, result]),
  );
  return (subject, histories, build) => {
    const [result] = histories.flatMap((history) => failures.get(`${build} ${history}`) ?? []);
    return result ? [`${subject} does not replay on ${build} (${result.status}). ${result.findings[0]?.message}`] : [];
  };
}

function listFinishedHistories(...runs: (RunReport | undefined)[]): string[] {
  return runs.flatMap((run) => (run?.outcome === 'finished' ? run.histories : []));
}

function describeUnfinishedNewRun(run: RunReport | undefined): string[] {
  const reason = run && describeUnfinishedRun(run);
  return reason ? [`A new run on ${run.builds[0]} does not finish. ${reason}`] : [];
}

/** The faults of new runs, and of closed runs, which a query replays. At most one for each scenario and direction. */
export function findWholeRunFaults(
  { runs, rehearsals, from, to, declining }: Pick<RehearsalReport, 'runs' | 'rehearsals' | 'from' | 'to' | 'declining'>,
  describeReplayFailure: ReplayFailureLookup,
): Record<Direction, WholeRunFault[]> {
  const faults: Record<Direction, WholeRunFault[]> = { upgrade: [], rollback: [], decline: [], 'roll-forward': [] };
  for (const [scenario, references] of Map.groupBy(runs, (run) => run.scenario)) {
    const findReference = (role: ReferenceRunReport['role']): RunReport | undefined =>
      references.find((run) => run.role === role);
    const [fromRun, toRun, decliningRun] = [findReference('from'), findReference('to'), findReference('declining')];
    const listSwitches = (direction: Direction): SwitchReport[] =>
      rehearsals.filter((report) => report.direction === direction && report.scenario === scenario);
    /** Returns whether the direction breaks. A closed run's fault is omitted if a waiting point has a fault. */
    const addFault = (direction: Direction, newRunFaults: string[], closedRunFaults: string[]): boolean => {
      const hasSwitchFault = listSwitches(direction).some((report) => report.faults.length > 0);
      const [message] = [...newRunFaults, ...(hasSwitchFault ? [] : closedRunFaults)];
      if (message) faults[direction].push({ scenario, message });
      return hasSwitchFault || message !== undefined;
    };

    const upgradeBreaks = addFault(
      'upgrade',
      [
        ...describeUnfinishedNewRun(toRun),
        ...describeReplayFailure(`A new run on ${to}`, listFinishedHistories(toRun), to),
      ],
      describeReplayFailure(`A finished run of ${from}`, listFinishedHistories(fromRun), to),
    );
    const upgradedHistories = upgradeBreaks ? [] : listFinishedHistories(...listSwitches('upgrade'));
    addFault(
      'rollback',
      [],
      [
        ...describeReplayFailure(`A finished run of ${to}`, listFinishedHistories(toRun), from),
        ...describeReplayFailure('An upgraded run', upgradedHistories, from),
      ],
    );
    if (declining && decliningRun) {
      const subject = `A new run on ${declining.build}`;
      const markedIds = decliningRun.markers.filter((id) => declining.patches.includes(id));
      addFault(
        'decline',
        [
          ...describeUnfinishedNewRun(decliningRun),
          ...markedIds.map((id) => `${subject} has the patch marker of ${id}.`),
          ...describeReplayFailure(subject, listFinishedHistories(decliningRun), from),
        ],
        describeReplayFailure(`A finished run of ${to}`, listFinishedHistories(toRun), declining.build),
      );
    }
    const rolledBack = listFinishedHistories(decliningRun, ...listSwitches('rollback'), ...listSwitches('decline'));
    if (!upgradeBreaks)
      addFault('roll-forward', [], describeReplayFailure('A run that was rolled back', rolledBack, to));
  }
  return faults;
}
