import type { Problem } from '../error.js';
import type { SourceEdits } from '../fix/fix-report.js';
import type { ExitCode } from '../status.js';
import { compareText } from '../text.js';
import { countRuns, EMPTY_RUN_SET, type HistoryBasis, mergeRunSets, type RunSet } from './history-basis.js';
import {
  hasStaticId,
  mayHavePatchId,
  type PatchCallLocation,
  type PatchCallSite,
  toCallLocations,
} from './patch-call-site.js';
import type { PatchStatisticsCollector } from './patch-statistics.js';
import type { PatchUsage, StepTrial } from './patch-usage.js';

export type NextStep = 'keep' | 'deprecate' | 'remove' | 'restore' | 'none';

/** Why a patch's step is `keep`, or, for `restore`, which runs need the call. */
export type Blocker =
  | {
      readonly kind: 'no-marker' | 'undeprecated-marker' | 'not-replayed' | 'not-read' | 'proof-failed';
      readonly runs: RunSet;
    }
  | {
      readonly kind: 'baseline-lacks' | 'baseline-calls-patched' | 'baseline-unknown' | 'declined';
      readonly builds: readonly string[];
    }
  | { readonly kind: 'not-reached' | 'computed' | 'declined-by-callback' | 'not-proved' | 'input-failed' | 'sample' };

export interface PatchEntry {
  readonly id: string;
  readonly next: NextStep;
  readonly calls: readonly PatchCallLocation[];
  readonly runs: Readonly<Record<PatchUsage['marker'], Pick<RunSet, 'open' | 'closed'>>>;
  readonly blockers: readonly Blocker[];
  /** The step that `keep` postpones. */
  readonly waitsFor?: StepTrial['step'];
  /** How many histories replayed on the build with the step taken. */
  readonly proved?: number;
  /** Only golden histories block the step; this command deletes them. */
  readonly retire?: string;
  /** With `--write`: the step was taken in the source. */
  readonly written?: boolean;
  /** With `--write`: why the step was not taken. */
  readonly notWrittenReason?: string;
}

export interface Ledger {
  readonly version: 1;
  readonly exit: ExitCode;
  readonly basis: HistoryBasis;
  /** Sorted by id. */
  readonly patches: readonly PatchEntry[];
  /** Gates whose id only a run knows. */
  readonly computed: readonly PatchCallLocation[];
  /** The types that no run, Schedule or other workflow needs. Only known from all the runs on a server. */
  readonly unusedWorkflowTypes?: readonly string[];
  /** With `--write`. */
  readonly edits?: SourceEdits;
  readonly problems: readonly Problem[];
}

/** What is known besides the histories. */
export interface LedgerContext {
  readonly sites: readonly PatchCallSite[];
  /** Without `sites` if it could not be built. */
  readonly baseline?: { readonly name: string; readonly sites?: readonly PatchCallSite[] } | undefined;
  /** The configured builds that decline patches. */
  readonly declining: readonly { readonly name: string; readonly patches: readonly string[] }[];
  /** Listing or fetching runs failed partway. */
  readonly inputFailed: boolean;
  /** The histories are only a part of the runs that may exist. */
  readonly isSample: boolean;
}

/** Each patch in the code or in the histories, with its next step. */
export function computePatchEntries(collector: PatchStatisticsCollector, context: LedgerContext): PatchEntry[] {
  const ids = new Set([...collector.patches.keys(), ...context.sites.filter(hasStaticId).map(({ id }) => id)]);
  return [...ids].sort(compareText).map((id) => {
    const { runs, called } = collector.getStatistics(id);
    const possibleSites = context.sites.filter((site) => mayHavePatchId(site, id));
    // A call that only looks like a gate is one if it ran and the SDK was asked for its id.
    const staticSites = possibleSites.filter(
      (site) => hasStaticId(site) || (!site.computed && called && collector.executedProbes.has(site.probe)),
    );
    const getCounts = ({ open, closed }: RunSet): Pick<RunSet, 'open' | 'closed'> => ({ open, closed });
    const { next, ...reasons } =
      staticSites.length > 0
        ? decideWithCall(id, staticSites, collector, context)
        : decideWithoutCall(id, possibleSites, collector, context);
    return {
      id,
      next,
      calls:
        next === 'restore'
          ? []
          : toCallLocations(staticSites.length > 0 ? staticSites : possibleSites, (probe) =>
              collector.executedProbes.has(probe),
            ),
      runs: { none: getCounts(runs.none), marker: getCounts(runs.marker), deprecated: getCounts(runs.deprecated) },
      ...reasons,
    };
  });
}

/** Whether golden histories block the patch's step, and nothing else does. */
export function isBlockedOnlyByGoldens({ blockers }: PatchEntry): boolean {
  const isGoldenBlocker = (blocker: Blocker): boolean =>
    (blocker.kind === 'no-marker' || blocker.kind === 'undeprecated-marker') &&
    blocker.runs.goldens === countRuns(blocker.runs);
  return blockers.length > 0 && blockers.every(isGoldenBlocker);
}

type PatchDecision = Omit<PatchEntry, 'id' | 'calls' | 'runs'>;

function createRunBlockers(kind: Extract<Blocker, { runs: RunSet }>['kind'], runs: RunSet): Blocker[] {
  return countRuns(runs) > 0 ? [{ kind, runs }] : [];
}

function findInputBlockers(collector: PatchStatisticsCollector, { inputFailed, isSample }: LedgerContext): Blocker[] {
  const blockers = createRunBlockers('not-read', collector.unread);
  return inputFailed || isSample ? [...blockers, { kind: inputFailed ? 'input-failed' : 'sample' }] : blockers;
}

function decideWithoutCall(
  id: string,
  possibleSites: readonly PatchCallSite[],
  collector: PatchStatisticsCollector,
  context: LedgerContext,
): PatchDecision {
  const { runsWithMarker, called, rejectedWithoutCall } = collector.getStatistics(id);
  // Where a computed id may be this one, only the SDK's rejection shows that it is not.
  if (!called && countRuns(runsWithMarker) > 0 && (possibleSites.length === 0 || rejectedWithoutCall)) {
    return { next: 'restore', blockers: createRunBlockers('undeprecated-marker', runsWithMarker) };
  }
  const blockers: Blocker[] =
    called || possibleSites.length > 0 ? [{ kind: 'computed' }] : findInputBlockers(collector, context);
  return { next: blockers.length > 0 ? 'keep' : 'none', blockers };
}

function decideWithCall(
  id: string,
  sites: readonly PatchCallSite[],
  collector: PatchStatisticsCollector,
  context: LedgerContext,
): PatchDecision {
  const { runs, reached, proved, disproved, types, declined } = collector.getStatistics(id);
  const step = sites.some(({ call }) => call === 'patched') ? 'deprecate' : 'remove';
  const mayReach = (type: string): boolean =>
    types.has(type) || sites.some(({ reachedFrom }) => reachedFrom?.includes(type) ?? true);
  const unreplayed = [...collector.unreplayed].flatMap(([type, runSet]) => (mayReach(type) ? runSet : []));

  const blockers = [
    ...createRunBlockers('no-marker', runs.none),
    ...(step === 'remove'
      ? [...createRunBlockers('undeprecated-marker', runs.marker), ...findRemovalBlockers(id, context)]
      : findDeprecationBlockers(id, declined, context)),
    ...createRunBlockers('not-replayed', unreplayed.reduce(mergeRunSets, EMPTY_RUN_SET)),
    ...findInputBlockers(collector, context),
  ];
  if (reached === 0 || sites.some(({ probe }) => !collector.executedProbes.has(probe)))
    blockers.push({ kind: 'not-reached' });
  // Trials stop once a run blocks the step, so they are only complete if none does.
  if (blockers.length === 0) blockers.push(...createRunBlockers('proof-failed', disproved));
  if (blockers.length === 0 && proved[step] < reached) blockers.push({ kind: 'not-proved' });
  return blockers.length > 0 ? { next: 'keep', blockers, waitsFor: step } : { next: step, blockers, proved: reached };
}

/** A baseline that calls `patched` still starts runs whose marker needs the call. */
function findRemovalBlockers(id: string, { baseline }: LedgerContext): Blocker[] {
  if (!baseline) return [];
  if (!baseline.sites) return [{ kind: 'baseline-unknown', builds: [baseline.name] }];
  const callsPatched = baseline.sites.some(
    (site) => site.call === 'patched' && site.certain && mayHavePatchId(site, id),
  );
  return callsPatched ? [{ kind: 'baseline-calls-patched', builds: [baseline.name] }] : [];
}

/** Each of these can still start runs that have no marker. */
function findDeprecationBlockers(
  id: string,
  isDeclinedByCallback: boolean,
  { baseline, declining }: LedgerContext,
): Blocker[] {
  const blockers: Blocker[] = [];
  if (baseline && !baseline.sites?.some((site) => hasStaticId(site) && site.id === id)) {
    blockers.push({ kind: baseline.sites ? 'baseline-lacks' : 'baseline-unknown', builds: [baseline.name] });
  }
  const builds = declining.filter(({ patches }) => patches.includes(id)).map(({ name }) => name);
  if (builds.length > 0) blockers.push({ kind: 'declined', builds });
  return isDeclinedByCallback ? [...blockers, { kind: 'declined-by-callback' }] : blockers;
}
