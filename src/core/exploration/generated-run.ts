// What a build's explorer process is asked for, and what it returns. All of it is plain data.
import type { CodeLocation } from '../findings/diagnosis-context.js';
import type { Draw, RunChoices } from '../simulation/choices.js';
import type { Closing } from '../simulation/events/command-events.js';
import type { GenerationHints } from '../simulation/value-generator.js';

/** What a search has learned, and passes to each run. */
export interface SearchContext extends GenerationHints {
  readonly workflowType: string;
  readonly knownSignals: readonly string[];
  /** Patches whose old side a run may take, since the other build still calls `patched()` for them. */
  readonly skippablePatchIds: readonly string[];
  /** Patches that the worker declines. */
  readonly declinedPatchIds: readonly string[];
  /** Ask every query at each waiting point, to find queries that change the run. */
  readonly asksQueries: boolean;
}

/** The operands of one comparison in workflow code. */
export interface Comparison {
  readonly site: number;
  /** `contains`: `left` was searched for the text `right`. `pattern`: `right` is the source of a regular expression. */
  readonly kind: 'order' | 'contains' | 'pattern';
  readonly left: string | number;
  readonly right: string | number;
  /** Set where `left` is the key of an untyped value and not an operand. */
  readonly isLeftKey?: boolean;
}

/** What the probes saw of one run on one build. */
export interface RunFeedback {
  /** For each probe that ran, `probe * COUNT_BUCKET_COUNT + bucket` of its count. */
  readonly probes: Uint32Array;
  /** For each comparison, its site and whether the left operand was less, equal or greater. */
  readonly outcomes: Uint32Array;
  readonly comparisons: readonly Comparison[];
  /** The generalized keys of untyped values, each with a property that was read. */
  readonly reads: readonly (readonly [key: string, property: string])[];
  /** The ids that `patched()` was called with. */
  readonly patchIds: readonly string[];
}

export const COUNT_BUCKET_COUNT = 8;

/** A step, reduced to what tells whether two builds issued the same. */
export interface StepDigest {
  readonly task: number;
  /** Its kind and name: "activity charge". */
  readonly label: string;
  readonly id: string;
  /** A hash of its options and payloads. */
  readonly contents: number;
}

export interface TaskFailure extends CodeLocation {
  readonly message: string;
  /** The class of the error. */
  readonly type: string;
}

/** What one build did in one run. */
export interface RunTrace {
  readonly steps: readonly StepDigest[];
  readonly failure?: (TaskFailure & { readonly task: number }) | undefined;
  readonly bufferedSignals: readonly string[];
  readonly feedback: RunFeedback;
}

/** The choices that a run made, for the search to vary. */
export interface ChoiceRecord {
  readonly draws: readonly Draw[];
  readonly choices: RunChoices;
  /** The generalized keys of its events, with their outcomes. */
  readonly eventKeys: readonly string[];
  readonly isAtEventLimit: boolean;
}

export interface WaitingPoint {
  readonly activationCount: number;
  readonly eventCount: number;
  readonly historyLength: number;
}

export interface GeneratedRun extends RunTrace, ChoiceRecord {
  /** The encoded activations with which core would replay the completed workflow tasks. */
  readonly activations: readonly Uint8Array[];
  readonly waitingPoints: readonly WaitingPoint[];
  readonly closing: Closing | undefined;
  readonly lastTask: number;
  readonly signals: readonly string[];
  readonly hasQueryHandler: boolean;
  /** 1 for a pinned workflow, 2 for one that upgrades, 0 where its definition does not say. */
  readonly versioningBehavior: number;
}

/** A generated run as a history. */
export interface ExportedRun {
  /** A protobuf `History`. */
  readonly history: Uint8Array;
  /** For a closed run, its history just before a worker took its last workflow task. */
  readonly openHistory: Uint8Array | undefined;
  readonly input: string;
  readonly events: readonly string[];
}
