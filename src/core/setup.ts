/** `workerOptions: 'discover:NAME'` derives each build's options from the call that creates that worker. */
export const DISCOVERED_OPTIONS_PREFIX = 'discover:';

/** An option of the worker that is not in the options module. */
export interface OmittedOption {
  readonly option: string;
  readonly reason: string;
  /** Replay may differ from the worker without it, so the module throws until the user adds it. */
  readonly isRequired: boolean;
}

/** What `init` wrote for one worker. Paths are relative to the directory in which it ran. */
export interface WorkerSetup {
  readonly name: string;
  /** The location of the call that creates it, as `file:line`. */
  readonly call: string | undefined;
  /** The file that exports its workflows, or its prebuilt bundle. */
  readonly code: string;
  readonly taskQueues: readonly string[];
  readonly config: string;
  readonly workerOptions: string;
  /** The workflow type of each scenario. */
  readonly scenarioTypes: readonly string[];
  /** The workflow types of which no generated run can be repeated by a scenario. */
  readonly uncoveredTypes: readonly string[];
  /** Why no scenario could be generated. */
  readonly scenarioProblem: string | undefined;
  readonly copiedOptions: readonly string[];
  readonly omittedOptions: readonly OmittedOption[];
  /** The environment variables that the copied options read. */
  readonly variables: readonly string[];
}

/** A worker that is not in the config. */
export interface SkippedWorker {
  readonly call: string;
  readonly reason: string;
  /** It runs workflows, which therefore go unchecked. */
  readonly hasWorkflows: boolean;
}

export interface Setup {
  readonly workers: readonly WorkerSetup[];
  readonly skipped: readonly SkippedWorker[];
  readonly written: readonly string[];
  /** The files that already existed. */
  readonly kept: readonly string[];
  /** The commands to run next. */
  readonly next: readonly string[];
}
