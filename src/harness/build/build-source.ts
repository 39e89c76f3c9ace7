import type { OperationOptions } from '../events.js';
import type { ExactPackage } from './package-versions.js';

/** The files that a build copy is made from: a git revision, or the current state of a directory. */
export interface BuildSource {
  /** The user's directory to which the top of the copy corresponds. It contains the project directory. */
  readonly top: string;
  /** Changes whenever the files do. */
  readonly identity: string;
  readonly revision?: string;
  /** Writes the files into a new directory. */
  writeTo(tree: string, signal: AbortSignal | undefined): Promise<void>;
}

/** What a build copy must contain. The directories are the user's, as real paths. */
export interface BuildCopyRequest {
  /** The build's name, for messages. */
  readonly name: string;
  readonly source: BuildSource;
  readonly projectDirectory: string;
  /** The directory whose workspace is installed: the project's, or one in it that has its own lockfile. */
  readonly installDirectory: string;
  /** The packages that contain the workflows and the worker options. */
  readonly entryPackages: readonly string[];
  readonly packages: readonly ExactPackage[];
  readonly prepare: string | undefined;
  readonly operation: OperationOptions;
}
