/** A build as the config and the flags name it. Paths are relative to the build's own project directory. */
export interface BuildSpec {
  readonly name: string;
  readonly workflows?: string | undefined;
  readonly workerOptions?: string | undefined;
  /** A prebuilt workflow bundle, instead of `workflows`. */
  readonly bundle?: string | undefined;
  /** Another project directory, relative to this one. */
  readonly folder?: string | undefined;
  /** A git revision of the project directory. */
  readonly git?: string | undefined;
  /** Package versions that override the build's own. */
  readonly packages?: Readonly<Record<string, string>> | undefined;
  /** A shell command that generates code, run in a private copy after the install. */
  readonly prepare?: string | undefined;
  /** Patch ids for which `patched()` is true and writes no marker. */
  readonly ungate?: readonly string[] | undefined;
  /** Patch ids that the worker's `patchActivationCallback` declines. */
  readonly declinePatches?: readonly string[] | undefined;
  /** Patch ids whose `patched()` calls act as `deprecatePatch()`. */
  readonly deprecate?: readonly string[] | undefined;
  /** Text that replaces files on disk, by absolute path. `fix` verifies its edits this way. */
  readonly sourceOverrides?: Readonly<Record<string, string>> | undefined;
  /** Its results never fail the check. */
  readonly informational?: boolean | undefined;
}

/** A build that is prepared on disk. `workflows`, `workerOptions` and `bundle` are absolute paths. */
export interface Build extends BuildSpec {
  /** Its project directory. Source locations are reported relative to it. */
  readonly root: string;
  /** Where it came from, in a few words: `working folder`, `../before`, `git origin/main`. */
  readonly origin: string;
  /** The commit, for a build made from a git revision. */
  readonly revision?: string | undefined;
}

/** The contents of a bundled build. */
export interface BuildContents {
  /** The version of `@temporalio/worker` that runs it. */
  readonly sdk: string;
  /** The names of the worker options' plugins. */
  readonly plugins: readonly string[];
  /** Every package in the bundle, with each version of it that is there. */
  readonly packages: Readonly<Record<string, readonly string[]>>;
  readonly warnings: readonly string[];
}
