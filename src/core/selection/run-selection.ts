import { createHash } from 'node:crypto';
import type { Shard } from '../shard.js';

/** A run on a server. */
export interface RunIdentity {
  readonly workflowId: string;
  readonly runId: string;
}

/** A run as a listing shows it. */
export interface ListedRun extends RunIdentity {
  readonly workflowType: string;
  readonly taskQueue: string;
  /** The worker deployment version that Worker Versioning pins it to. */
  readonly pinnedTo?: string | undefined;
}

export interface DeploymentVersion {
  readonly deploymentName: string;
  readonly buildId: string;
}

/** Which of the matching runs to select. The sample is drawn first, then the limit applies. Shards split both evenly. */
export interface RunSelectionOptions {
  readonly limit?: number | undefined;
  /** A number of runs, or a share of them from 0 to 1. */
  readonly sample?: { readonly count: number } | { readonly share: number } | undefined;
  readonly seed?: string | undefined;
  /** Also select runs that are pinned to a version other than the build's. */
  readonly includePinned?: boolean | undefined;
  readonly shard?: Shard | undefined;
}

/** The name of a run in reports. */
export function formatRunName(namespace: string, { workflowId, runId }: RunIdentity): string {
  return `${namespace}/${workflowId}/${runId}`;
}

export function isPinnedToOtherVersion({ pinnedTo }: ListedRun, version: DeploymentVersion | undefined): boolean {
  if (pinnedTo === undefined) return false;
  // Servers before 1.28 join the two with a dot.
  return !version || ![':', '.'].some((separator) => pinnedTo === version.deploymentName + separator + version.buildId);
}

/** A number from 0 up to 1. A sample is the runs with the lowest, so it depends on no order and no other run. */
export function computeSampleHash({ runId }: RunIdentity, seed = ''): number {
  return createHash('sha256').update(`${seed}\0${runId}`).digest().readUIntBE(0, 6) / 2 ** 48;
}
