import fs from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { getDependencies, type PackageManifest, type Workspace } from '../workspace.js';
import type { BuildCopyRequest } from './build-source.js';
import { runProgram, runScript } from './command.js';
import { walkTree } from './file-tree.js';
import type { PackageManager } from './package-managers.js';

/** Scripts that only set up git hooks, which a copy does not need. */
const HOOK_SETUP_PATTERN = /^(npx )?(husky|lefthook|simple-git-hooks)( [\w./-]+)*( \|\| (true|exit 0))?$/;
const RUNNER_PREFIX_PATTERN = /^(npx|bunx|(pnpm|yarn)( dlx| exec)?) /;
const PRISMA_GENERATE_PATTERN = /^prisma(@\S+)? generate( [\w./=-]+)*$/;

export interface InstallScript {
  readonly directory: string;
  readonly command: string;
  /** `command`, with each `npm run NAME` replaced by that script. */
  readonly expandedCommand: string;
  readonly env: NodeJS.ProcessEnv;
}

/**
 * The install scripts of the `selected` workspace packages, dependencies first. They read the source (`prisma
 * generate`, `tsc`, `patch-package`), so they run for each copy and not in the install that copies share.
 */
export function listInstallScripts(
  { root, members }: Workspace,
  manager: PackageManager,
  selected: readonly string[],
): InstallScript[] {
  const scripts: InstallScript[] = [];
  const visited = new Set<string>();
  const visitMember = (directory: string): void => {
    if (visited.has(directory)) return;
    visited.add(directory);
    const manifest = members.get(directory) ?? {};
    const dependencies = getDependencies(manifest);
    for (const [other, { name }] of members) if (name && Object.hasOwn(dependencies, name)) visitMember(other);
    for (const event of manager.scripts) {
      const command = manifest.scripts?.[event];
      if (!command || HOOK_SETUP_PATTERN.test(command)) continue;
      const env = {
        ...manager.env,
        INIT_CWD: root,
        npm_lifecycle_event: event,
        npm_package_name: manifest.name,
        npm_package_version: manifest.version,
      };
      scripts.push({ directory, command, expandedCommand: expandCommand(command, manifest), env });
    }
  };
  for (const directory of [...selected.filter((member) => member !== root), root]) visitMember(directory);
  return scripts;
}

function expandCommand(command: string, { scripts = {} }: PackageManifest): string {
  return command.replace(/\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)(?= *(?:&&|$))/g, (match, name) =>
    Object.hasOwn(scripts, name) ? (scripts[name] as string) : match,
  );
}

/** Whether the script only writes to node_modules, from inputs that `hashInstallInputs` covers: patches or a schema. */
export async function hasKnownEffect({ expandedCommand }: InstallScript, root: string): Promise<boolean> {
  const commands = expandedCommand.split('&&').map((command) => command.trim().replace(RUNNER_PREFIX_PATTERN, ''));
  const others = commands.filter((command) => command !== 'patch-package' && !HOOK_SETUP_PATTERN.test(command));
  if (others.length === 0) return true;
  if (!others.every((command) => PRISMA_GENERATE_PATTERN.test(command))) return false;
  // With an `output`, Prisma writes into the source tree.
  const schemas = (await walkTree(root)).filter((item) => item.kind === 'file' && item.path.endsWith('.prisma'));
  return schemas.every((schema) => !/^\s*output\s*=/m.test(fs.readFileSync(schema.path, 'utf8')));
}

/** `scripts`, or none if the package manager's `ignore-scripts` is set. */
export async function dropIfScriptsDisabled(
  scripts: readonly InstallScript[],
  root: string,
  { program, env }: PackageManager,
  signal: AbortSignal | undefined,
): Promise<readonly InstallScript[]> {
  if (scripts.length === 0 || process.env.npm_config_ignore_scripts === 'true') return [];
  if (program === 'bun') return scripts;
  const command = [program, 'config', 'get', 'ignore-scripts', ...(program === 'npm' ? ['--prefix=.'] : [])];
  const { stdout } = await runProgram(command, { cwd: root, env, capturesStdout: true, signal });
  return stdout.trim() === 'true' ? [] : scripts;
}

export async function runInstallScripts(
  scripts: readonly InstallScript[],
  { name, operation }: BuildCopyRequest,
  tree: string,
): Promise<void> {
  if (scripts.length > 0)
    operation.events?.emit({ type: 'activity', message: `running the install scripts of ${name}` });
  for (const { directory, command, env } of scripts) {
    const { failed, output } = await runScript(command, { cwd: directory, tree, env, signal: operation.signal });
    if (!failed) continue;
    const script = `the ${env.npm_lifecycle_event} script of ${path.join(path.relative(tree, directory), 'package.json')}`;
    throw new ReplayCheckError('install-failed', `Build "${name}": ${script} failed:\n${output}`, {
      next: 'It runs in a copy that has no .git. To skip install scripts, set npm_config_ignore_scripts=true.',
    });
  }
}
