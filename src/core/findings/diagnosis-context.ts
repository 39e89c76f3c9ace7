import type { AgentTranscript } from '../agents/agent-transcript.js';
import type { Finding } from '../finding.js';
import type { History } from '../history/history.js';
import type { ReplayPlan } from '../history/replay-plan.js';
import type { Redactor } from '../privacy/redaction.js';
import type { Divergence, StepPair, StepRow } from '../steps/alignment.js';
import type { ComparisonOptions, Mismatch } from '../steps/difference.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { ReplayTrace } from '../steps/replay-trace.js';
import type { BundlePosition, Step } from '../steps/step.js';

export type CodeLocation = Pick<Finding, 'source' | 'package'>;

/** Maps positions in the build's bundle to its source files. */
export interface SourceLocator {
  /** The innermost frame of `stack` in the user's code, or the workflow function if there is none. */
  locateStack(stack: readonly BundlePosition[] | undefined): CodeLocation;
  locateError(stackTrace: string): CodeLocation;
}

/** The data of one replay. Each diagnosis rule is a pure function of it. */
export interface DiagnosisContext {
  readonly history: History;
  readonly plan: ReplayPlan;
  readonly recording: RecordedSteps;
  readonly trace: ReplayTrace;
  readonly replayed: readonly Step[];
  readonly tolerance: ComparisonOptions;
  readonly locator: SourceLocator;
  /** Set when payload values are hidden. Rules apply it through the functions of `display.ts`. */
  readonly redactor?: Redactor | undefined;
  /** Set for an agent workflow. */
  readonly agentTranscript?: AgentTranscript | undefined;
  /** The build's steps from the first difference on, in a replay whose history was edited to accept that step. */
  readonly lookahead?: readonly Step[] | undefined;
  /** The `name` of each function that the workflows module exports, by export name. */
  readonly workflowFunctionNames?: ReadonlyMap<string, string> | undefined;
  /** The core flags that the build's SDK defines. */
  readonly knownCoreFlags?: ReadonlySet<number> | undefined;
}

/** For a history that the SDK rejects. `expected` and `actual` are the recorded and the replayed step that differ. */
export interface RejectedReplayContext extends DiagnosisContext {
  readonly divergence: Divergence;
  readonly expected: Step | undefined;
  readonly actual: Step | undefined;
  /** The build's steps after `actual`, as far as they are known. */
  readonly following: readonly Step[];
}

export interface ChangedPair extends StepPair {
  /** The pair's index in `rows`. */
  readonly index: number;
  readonly mismatches: readonly Mismatch[];
}

/** For a history that the SDK accepts. */
export interface AcceptedReplayContext extends DiagnosisContext {
  readonly rows: readonly StepRow[];
  readonly changed: readonly ChangedPair[];
}

/** A finding about some `rows` of an accepted history, which later rules do not report again. It locates the first. */
export interface RowFinding extends Finding {
  readonly rows: readonly number[];
}
