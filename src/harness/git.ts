import { execFile } from 'node:child_process';

// A hook gets these set to its own repository and index, and git would obey them in any directory.
const HOOK_VARIABLES =
  /^GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)$/;

export interface GitResult {
  readonly failed: boolean;
  readonly stdout: string;
  /** Its stderr, or why it did not start. */
  readonly errorText: string;
}

/** This process's environment, in which git finds its repository from its directory alone. */
export function getEnvironmentOutsideHook(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !HOOK_VARIABLES.test(name)));
}

/**
 * Runs git in a directory. It takes no optional lock, so even `status` leaves the index as it is.
 * Importing execa would take longer than all the rest of finding a revision that is already prepared.
 */
export function runGit(
  cwd: string,
  args: readonly string[],
  { env, signal }: { env?: NodeJS.ProcessEnv; signal?: AbortSignal | undefined } = {},
): Promise<GitResult> {
  const options = { cwd, env: { ...getEnvironmentOutsideHook(), ...env }, maxBuffer: Infinity, signal };
  return new Promise((resolve, reject) => {
    execFile('git', ['--no-optional-locks', ...args], options, (error, stdout, stderr) => {
      if (signal?.aborted) return reject(signal.reason);
      const errorText = error?.code === 'ENOENT' ? 'git is not on PATH' : stderr.trim() || (error?.message ?? '');
      resolve({ failed: error !== null, stdout: stdout.replace(/\n$/, ''), errorText });
    });
  });
}

/** The records of a command that was run with `-z`. */
export function splitRecords({ stdout }: GitResult): string[] {
  return stdout.split('\0').filter(Boolean);
}
