import type { Build, BuildContents } from '../../core/build.js';
import type { Config } from '../../core/config/config.js';
import type { ActivityCall } from '../../core/rehearsal/activity-calls.js';
import type { PatchesInCode } from '../../core/rehearsal/new-patches.js';
import type { CallOutcome } from '../../core/rehearsal/report.js';

export interface LiveBuildInfo {
  readonly contents: BuildContents;
  readonly taskQueue: string | undefined;
  /** Its payloads go through a codec, so reports hide their values. */
  readonly hasCodec: boolean;
  /** The names of the worker options' activities. */
  readonly activities: readonly string[];
  readonly canDecline: boolean;
}

export interface LiveConfig extends Pick<Config, 'realActivities'> {
  /** The config file, if there is one, since functions can't be sent to another process. */
  readonly source: string | Pick<Config, 'scenarios'>;
  /** The worker of the config file that has the scenarios. */
  readonly workerName: string | undefined;
}

export interface ScenarioAssignment {
  readonly namespace: string;
  /** The address of the namespace's proxy. */
  readonly address: string;
  readonly scenarioName: string;
  readonly declinedPatches: readonly string[];
}

export interface WorkerRequest {
  readonly namespace: string;
  readonly taskQueue: string;
  readonly hostId: string;
  readonly useCache: boolean;
}

/** The patch ids that `patched()` was called with in one namespace. */
export interface PatchCallSummary {
  readonly called: readonly string[];
  /** It returned false in a live workflow task. */
  readonly declined: readonly string[];
  /** It returned false, and later true in the same run. */
  readonly switched: readonly string[];
}

export interface CallLog {
  readonly patches: PatchCallSummary;
  readonly activities: readonly ActivityCall[];
}

/** The RPC methods of a build's live process. */
export type LiveService = {
  load(build: Build, config: LiveConfig): Promise<LiveBuildInfo>;
  /** The literal patch ids in the bundle, whether or not a run reaches them. */
  findPatchesInCode(): Promise<PatchesInCode>;
  /** Applies to every later task and step in the namespace. */
  assignScenario(assignment: ScenarioAssignment): void;
  startWorker(request: WorkerRequest): Promise<void>;
  startWorkflow(namespace: string, workflowId: string, taskQueue: string): Promise<void>;
  /** Resolves once the step is sent; for an update, once it is accepted or rejected. */
  sendStep(namespace: string, workflowId: string, stepIndex: number, token: string): Promise<CallOutcome>;
  getUpdateResult(namespace: string, stepIndex: number): Promise<CallOutcome>;
  getWorkflowResult(namespace: string, workflowId: string, runId: string): Promise<CallOutcome>;
  /** Returns the calls since the previous drain. */
  drainCallLog(namespace: string): CallLog;
  /** Never resolves. It rejects when a worker fails or the process exits. */
  waitForFailure(): Promise<never>;
};
