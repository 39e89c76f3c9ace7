import type { GoldenEntry, GoldenSlot } from '../../core/golden/manifest.js';
import type { HistorySource } from '../../core/history/history.js';
import type { ScenarioRun } from '../../core/rehearsal/scenario-run.js';
import { computeExecutionPath, hashExecutionPath } from '../../core/scenario/execution-path.js';
import type { LiveRun } from '../../core/scenario/execution-snapshot.js';
import { extractRecordedSteps } from '../../core/steps/recorded-steps.js';
import { describeCheckout } from '../build/checkout.js';
import { encodeHistory } from '../history/encode.js';
import { serializeHistoryJson } from '../history/to-json.js';
import type { WorkerVariant } from '../scenario/live-build.js';
import { getReplayMetadata } from './manifest-metadata.js';

/** A build as a manifest entry describes it. */
export type GoldenBuildMetadata = GoldenEntry['builds'][number];

/** A new history that can be saved as a golden. */
export interface RecordedHistory {
  /** The file name without the hash and the extension. */
  readonly baseName: string;
  readonly entry: Pick<
    GoldenEntry,
    | keyof GoldenSlot
    | 'workflowType'
    | 'path'
    | 'markers'
    | 'recordedAt'
    | 'namespace'
    | 'timerCapMs'
    | 'timerDurationsMs'
    | 'builds'
  >;
  toSource(name: string): HistorySource;
  toJson(): string;
}

export async function createBuildMetadata({
  name,
  declinedPatches,
  live: { build, contents },
}: WorkerVariant): Promise<GoldenBuildMetadata> {
  const { revision, dirty } = build.revision
    ? { revision: build.revision, dirty: false }
    : await describeCheckout(build.root);
  const bundled = Object.entries(contents.packages).map(([name, versions]) => [name, versions.join(', ')]);
  const packages = Object.fromEntries([['@temporalio/worker', contents.sdk], ...bundled].sort());
  return {
    name,
    revision,
    ...(dirty && { dirty }),
    ...(declinedPatches.length > 0 && { declinePatches: [...declinedPatches] }),
    packages,
  };
}

export function createRecordedHistory(
  { label, history }: LiveRun,
  { scenario, namespace, shortenedTimers }: ScenarioRun,
  builds: GoldenBuildMetadata[],
  { hold, switchedAt }: Pick<GoldenSlot, 'hold' | 'switchedAt'> = {},
): RecordedHistory {
  const { steps, markers } = extractRecordedSteps(history);
  // A history that is truncated at a hold lacks the later timers.
  const timers = shortenedTimers.filter(
    ({ runLabel, timerId }) => runLabel === label && steps.some(({ kind, id }) => kind === 'timer' && id === timerId),
  );
  const metadata = {
    namespace,
    ...(timers.length > 0 && {
      timerCapMs: Math.max(...timers.map(({ shortenedMs }) => shortenedMs)),
      timerDurationsMs: Object.fromEntries(timers.map(({ timerId, durationMs }) => [timerId, durationMs])),
    }),
  };
  return {
    baseName: [scenario, hold, switchedAt && `at-${switchedAt}`, label].filter(Boolean).join('.'),
    entry: {
      scenario,
      hold,
      run: label || undefined,
      switchedAt,
      workflowType: history.workflowType,
      path: hashExecutionPath(computeExecutionPath(history)),
      markers: markers.filter(({ deprecated }) => !deprecated).map(({ id }) => id),
      recordedAt: new Date().toISOString(),
      ...metadata,
      builds,
    },
    toSource: (name) => ({
      name,
      bytes: Uint8Array.from(encodeHistory(history.events)),
      ...getReplayMetadata(metadata),
    }),
    toJson: () => serializeHistoryJson(history.events),
  };
}
