import { getFindingsStatus } from '../finding-kinds.js';
import { addRun, EMPTY_RUN_SET, type RunReference, type RunSet } from './history-basis.js';
import { isSdkPatch } from './patch-call-site.js';
import {
  getPatchUsages,
  type PatchUsage,
  type ProbedReplay,
  type StepTrial,
  wasRead,
  wasReplayed,
} from './patch-usage.js';

/** What the histories show of one patch. */
export interface PatchStatistics {
  readonly runs: Record<PatchUsage['marker'], RunSet>;
  /** The runs that hold an undeprecated marker, whichever path they took first. */
  runsWithMarker: RunSet;
  /** The runs whose recorded tasks called it, and replayed to their end. */
  reached: number;
  /** Any replay called it, in a live task too. */
  called: boolean;
  /** The SDK rejected a run for lack of the call. */
  rejectedWithoutCall: boolean;
  declined: boolean;
  readonly proved: Record<StepTrial['step'], number>;
  disproved: RunSet;
  /** The workflow types that are known to reach it. */
  readonly types: Set<string>;
}

/** Aggregates replays, in any order, in memory that does not grow with their number. */
export class PatchStatisticsCollector {
  readonly patches = new Map<string, PatchStatistics>();
  readonly executedProbes = new Set<number>();
  /** The runs that did not replay to their end, by workflow type. */
  readonly unreplayed = new Map<string, RunSet>();
  /** The types of all histories. */
  readonly workflowTypes = new Set<string>();
  /** The histories whose markers are not known. */
  unread = EMPTY_RUN_SET;
  /** The histories with the status `error`. */
  unchecked = EMPTY_RUN_SET;

  getStatistics(id: string): PatchStatistics {
    const statistics = this.patches.get(id) ?? {
      runs: { none: EMPTY_RUN_SET, marker: EMPTY_RUN_SET, deprecated: EMPTY_RUN_SET },
      runsWithMarker: EMPTY_RUN_SET,
      reached: 0,
      called: false,
      rejectedWithoutCall: false,
      declined: false,
      proved: { deprecate: 0, remove: 0 },
      disproved: EMPTY_RUN_SET,
      types: new Set(),
    };
    this.patches.set(id, statistics);
    return statistics;
  }

  add(replay: ProbedReplay, run: RunReference): void {
    const {
      findings,
      workflowType,
      markers = [],
      gates = [],
      executedProbes = [],
      trials = [],
      declined = [],
    } = replay;
    this.workflowTypes.add(workflowType);
    const replayed = wasReplayed(replay);
    const failedRun = { ...run, fault: findings[0]?.message ?? '' };
    if (getFindingsStatus(findings) === 'error') this.unchecked = addRun(this.unchecked, failedRun);
    if (!wasRead(replay)) this.unread = addRun(this.unread, failedRun);
    else if (!replayed) this.unreplayed.set(workflowType, addRun(this.unreplayed.get(workflowType), failedRun));

    for (const probe of executedProbes) this.executedProbes.add(probe);
    for (const { id } of gates) if (!isSdkPatch(id)) this.getStatistics(id).called = true;
    for (const id of declined) this.getStatistics(id).declined = true;
    for (const { id, marker, reached } of getPatchUsages(replay)) {
      const statistics = this.getStatistics(id);
      // A replay that has diverged may reach gates that the run never did.
      if (replayed || marker !== 'none') statistics.runs[marker] = addRun(statistics.runs[marker], run);
      statistics.types.add(workflowType);
      if (reached && replayed) statistics.reached++;
      if (markers.some((recordedMarker) => recordedMarker.id === id && !recordedMarker.deprecated))
        statistics.runsWithMarker = addRun(statistics.runsWithMarker, run);
      statistics.rejectedWithoutCall ||= findings.some(
        ({ kind, patchId }) => patchId === id && /^gate-(removed|renamed)$/.test(kind),
      );
    }
    for (const { id, step, passed } of trials) {
      const statistics = this.getStatistics(id);
      if (passed) statistics.proved[step]++;
      else statistics.disproved = addRun(statistics.disproved, run);
    }
  }
}
