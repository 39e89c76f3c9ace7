import type { FindingKind } from './finding-kinds.js';

export interface SourceLocation {
  /** Relative to the build's project directory. */
  readonly file: string;
  readonly line: number;
  readonly column?: number;
  /** The surrounding lines, for a code frame; `lines[0]` is line `start`. */
  readonly excerpt?: { readonly start: number; readonly lines: readonly string[] };
}

/** A location inside an installed package. */
export interface PackageLocation {
  readonly name: string;
  readonly version: string;
  /** Relative to the package's directory. */
  readonly file: string;
  readonly line: number;
}

/** One path at which two values differ. The values are JSON text, and absent when payload values are hidden. */
export interface Difference {
  readonly path: string;
  readonly recorded?: string;
  readonly replayed?: string;
}

/** One row of two timelines side by side. A side is absent where it has no step. */
export interface TimelineRow {
  readonly eventId?: number;
  readonly recorded?: string;
  readonly replayed?: string;
  /** The row that the finding is about. */
  readonly marked?: boolean;
}

/** One problem or note from replaying a history on a build. */
export interface Finding {
  readonly kind: FindingKind;
  readonly message: string;
  readonly eventId?: number;
  /** The nearest line of the user's code. */
  readonly source?: SourceLocation;
  /** Set when the step was issued, or the error thrown, inside a package. */
  readonly package?: PackageLocation;
  /** Advice in prose. Two consecutive spaces set a command apart. */
  readonly fix?: string;
  readonly differences?: readonly Difference[];
  readonly timeline?: readonly TimelineRow[];
  /** The patch that the finding is about. */
  readonly patchId?: string;
  /** The signal that the finding is about. */
  readonly signal?: string;
  /** The SDK's error message, without its debug output. */
  readonly sdkMessage?: string;
}
