import { realpathSync } from 'node:fs';
import path from 'node:path';
import { stringify } from 'yaml';
import { formatShellCommand } from '../../core/shell-command.js';
import { runGit } from '../git.js';
import { toRelativePath } from '../paths.js';
import { LOCKFILES, type Workspace } from '../workspace.js';

const NODE_VERSION = 26;
// Without --no, npx downloads and runs a missing package. Without --, it takes the first flag for its own.
const NPX = ['npx', '--no', '--', 'replay-check'];

interface ManagerCommands {
  readonly run: readonly string[];
  readonly install: string;
  /** Installs the package manager itself. */
  readonly setup?: string;
}

/** A config to check, and a file without which the base of a pull request can't be built. */
export interface CheckedConfig {
  readonly config: string;
  readonly requiredFile: string;
}

function getManagerCommands({ root, members, lockfiles: [lockfile = ''] }: Workspace): ManagerCommands {
  const { packageManager = '' } = members.get(root) as { packageManager?: string };
  const name = LOCKFILES[lockfile];
  const [, pinnedName, version] = /^(\w+)@([\d.]+(?:-[\w.]+)?)/.exec(packageManager) ?? [];
  const pinnedVersion = pinnedName === name ? version : undefined;
  switch (name) {
    case 'npm':
      return { run: NPX, install: 'npm ci' };
    case 'pnpm': {
      const setup = `npm install --global pnpm@${pinnedVersion ?? 10}`;
      return { run: ['pnpm', 'exec', 'replay-check'], install: 'pnpm install --frozen-lockfile', setup };
    }
    case 'yarn': {
      const run = ['yarn', 'replay-check'];
      if (!pinnedVersion || pinnedVersion.startsWith('1.')) return { run, install: 'yarn install --frozen-lockfile' };
      // Node no longer bundles corepack. Its shim replaces the runner's Yarn 1.
      return {
        run,
        install: 'yarn install --immutable',
        setup: 'npm install --global --force corepack && corepack enable',
      };
    }
    case 'bun': {
      const setup = `npm install --global --allow-scripts=bun bun@${pinnedVersion ?? 1}`;
      return { run: NPX, install: 'bun install --frozen-lockfile', setup };
    }
    default:
      return { run: NPX, install: 'npm install' };
  }
}

/** The command line that runs the project's own replay-check with a config. */
export function formatCommand(workspace: Workspace, command: string, config: string): string {
  const flags = /^replay-check\.config\.\w+$/.test(config) ? [] : ['--config', config];
  return formatShellCommand([...getManagerCommands(workspace).run, command, ...flags]);
}

/** A GitHub workflow that checks each config against the base of a pull request. */
export async function createGithubWorkflow(
  cwd: string,
  workspace: Workspace,
  configs: readonly CheckedConfig[],
): Promise<{ file: string; text: string }> {
  const toplevel = await runGit(cwd, ['rev-parse', '--show-toplevel']);
  const top = toplevel.failed ? workspace.root : realpathSync(toplevel.stdout);
  const getWorkingDirectory = (directory: string): object =>
    directory === top ? {} : { 'working-directory': toRelativePath(top, directory) };
  const { install, setup } = getManagerCommands(workspace);

  const checks = configs.map(({ config, requiredFile }, index) => ({
    name: `Check the workflows${configs.length > 1 ? ` of ${config}` : ''}`,
    ...(index > 0 && { if: `\${{ !cancelled() }}` }),
    ...getWorkingDirectory(cwd),
    run: `# HEAD is GitHub's merge of the pull request, so HEAD^1 is its base. A base without this file is no baseline.
against=()
if git cat-file -e ${formatShellCommand([`HEAD^1:./${requiredFile}`])} 2>/dev/null; then against=(--against 'git:HEAD^1'); fi
${formatCommand(workspace, 'check', config)} "\${against[@]}"
`,
  }));
  const steps = [
    { uses: 'actions/checkout@v7', with: { 'fetch-depth': 2 } },
    { uses: 'actions/setup-node@v7', with: { 'node-version': NODE_VERSION } },
    ...(setup ? [{ run: setup }] : []),
    { run: install, ...getWorkingDirectory(workspace.root) },
    ...checks,
  ];
  const suffix = cwd === top ? '' : `-${toRelativePath(top, cwd).replace(/[^\w.]+/g, '-')}`;
  const workflow = {
    name: `replay-check${suffix}`,
    on: 'pull_request',
    permissions: { contents: 'read' },
    jobs: { replay: { 'runs-on': 'ubuntu-latest', steps } },
  };
  return {
    file: path.join(top, `.github/workflows/${workflow.name}.yml`),
    text: stringify(workflow, { lineWidth: 0 }),
  };
}
