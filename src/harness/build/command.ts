import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { getEnvironmentOutsideHook } from '../git.js';
import { listAncestors } from '../paths.js';
import { RpcChildProcess } from '../process/child-process.js';
import type { CommandService } from './command-process.js';
import { redactCredentials } from './credentials.js';

const MAX_EXCERPT_LINES = 15;
// `npm run` and its equivalents set some of these to the user's own project. The others would omit packages.
const EXCLUDED_VARIABLE_PATTERN =
  /^(NODE_ENV|INIT_CWD|PROJECT_CWD|YARN_PRODUCTION|npm_(package|lifecycle)_.*|p?npm_config_(local_prefix|global|location|workspaces?|workspace_dir|include_workspace_root|filter|recursive|production|only|omit|dry_run|package_lock_only|lockfile_dir|modules_dir|virtual_store_dir))$/i;

export interface InstallCommandOptions {
  readonly cwd: string;
  /** The build copy that contains `cwd`. Git looks for no repository above it. */
  readonly tree?: string;
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** Return stdout, and leave it out of `output`. */
  readonly capturesStdout?: boolean;
  readonly signal: AbortSignal | undefined;
}

export interface InstallCommandResult {
  readonly failed: boolean;
  readonly notFound: boolean;
  readonly stdout: string;
  /** The first and last lines that it printed, without credentials. */
  readonly output: string;
}

/** Runs a package manager. Neither it nor its descendants outlive this process. */
export function runProgram(command: readonly string[], options: InstallCommandOptions): Promise<InstallCommandResult> {
  return runSupervised(command, false, options);
}

/** Runs a shell command as a package manager runs a script, with the copy's own programs first on PATH. */
export function runScript(
  script: string,
  options: InstallCommandOptions & { tree: string },
): Promise<InstallCommandResult> {
  const binDirectories = listAncestors(options.cwd, path.dirname(options.tree)).map((directory) =>
    path.join(directory, 'node_modules/.bin'),
  );
  const pathVariable = Object.keys(process.env).find((name) => name.toUpperCase() === 'PATH') ?? 'PATH';
  const env = {
    [pathVariable]: [...binDirectories, process.env[pathVariable]].join(path.delimiter),
    INIT_CWD: options.cwd,
    // `pnpm run` would detect that the install was made in another directory, and repeat it.
    pnpm_config_verify_deps_before_run: 'false',
    ...options.env,
  };
  return runSupervised([script], true, { ...options, env });
}

async function runSupervised(
  command: readonly string[],
  shell: boolean,
  { cwd, tree, env: extraEnv, capturesStdout = false, signal }: InstallCommandOptions,
): Promise<InstallCommandResult> {
  signal?.throwIfAborted();
  const inherited = Object.entries(getEnvironmentOutsideHook()).filter(
    ([name]) => !EXCLUDED_VARIABLE_PATTERN.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    NODE_OPTIONS: process.env.NODE_OPTIONS?.replace(/--[\w-]+[ =]("[^"]*\.pnp\.[^"]*"|\S*\.pnp\.\S*)/g, ''),
    GIT_CEILING_DIRECTORIES: tree && path.dirname(tree),
    GIT_TERMINAL_PROMPT: '0',
    ...extraEnv,
  };
  const chunks: string[] = [];
  const entry = new URL('./command-process.js', import.meta.url);
  const child = new RpcChildProcess<CommandService>(entry, { cwd, onOutput: (text) => chunks.push(text) });
  const closeChild = (): Promise<void> => child.close();
  signal?.addEventListener('abort', closeChild);
  const { exitCode, errorCode, stdout } = await child
    .call('runCommand', { command, shell, env, capturesStdout })
    .finally(async () => {
      signal?.removeEventListener('abort', closeChild);
      await closeChild();
      signal?.throwIfAborted();
    });
  return {
    failed: exitCode !== 0,
    notFound: errorCode === 'ENOENT',
    stdout,
    output: formatExcerpt(chunks.join('') || (errorCode ?? `exit code ${exitCode}`)),
  };
}

function formatExcerpt(output: string): string {
  const lines = redactCredentials(stripVTControlCharacters(output))
    .split('\n')
    .filter((line) => !/^(npm warn|warning |\s*$)/i.test(line));
  // npm states the cause first and then prints its usage; scripts state it last.
  const excerpt =
    lines.length > 2 * MAX_EXCERPT_LINES
      ? [...lines.slice(0, MAX_EXCERPT_LINES), '…', ...lines.slice(-MAX_EXCERPT_LINES)]
      : lines;
  return excerpt.map((line) => `  ${line.slice(0, 500)}`).join('\n');
}
