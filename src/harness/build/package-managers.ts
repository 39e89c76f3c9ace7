import fs from 'node:fs';
import path from 'node:path';
import { detect } from 'package-manager-detector';
import { stringify } from 'yaml';
import { ReplayCheckError } from '../../core/error.js';
import {
  LOCKFILES,
  type PackageManifest,
  type PackageVersions,
  PNPM_WORKSPACE,
  parseFile,
  readPnpmSettings,
  type Workspace,
} from '../workspace.js';

export interface PackageManager {
  readonly program: string;
  /** Arguments that install exactly what the lockfile says. */
  readonly frozenInstallArgs: readonly string[];
  /** Arguments that install changed manifests, whatever their peers ask for, and keep the rest of the lockfile. */
  readonly updateInstallArgs: readonly string[];
  /** Arguments that limit an install to the root and these workspace packages, given as `./path`. */
  getFilterArgs?(members: readonly string[]): string[];
  readonly env?: NodeJS.ProcessEnv;
  /** The scripts of the project's own packages that an install runs once the dependencies are there. */
  readonly scripts: readonly string[];
  /** Makes every copy of each package have the given version. It may change `manifest`, which is the root's. */
  forceVersions(versions: PackageVersions, manifest: PackageManifest, root: string): Promise<void> | void;
}

const SCRIPT_EVENTS = ['install', 'postinstall', 'prepare'];
// Without --prefix, npm would install into a workspace that it finds above the copy.
const NPM_ARGS = ['--prefix=.', '--include=dev', '--no-audit', '--no-fund', '--no-update-notifier'];
const PNPM_ARGS = ['install', '--config.enable-global-virtual-store=false', '--config.update-notifier=false'];
const YARN_ARGS = ['install', '--non-interactive', '--production=false'];

const npm: PackageManager = {
  program: 'npm',
  frozenInstallArgs: ['ci', ...NPM_ARGS],
  // --legacy-peer-deps would also drop the peers that npm installed by itself.
  updateInstallArgs: ['install', '--force', ...NPM_ARGS],
  getFilterArgs: (members) =>
    members.length > 0
      ? ['--include-workspace-root', ...members.map((member) => `--workspace=${member}`)]
      : ['--workspaces=false'],
  scripts: SCRIPT_EVENTS,
  forceVersions(versions, manifest, root) {
    manifest.overrides = mergeOverrides(manifest.overrides, versions);
    // npm can keep a locked version despite a new override.
    for (const file of ['npm-shrinkwrap.json', 'package-lock.json'].map((name) => path.join(root, name))) {
      if (!fs.existsSync(file)) continue;
      const lock = parseFile(file, JSON.parse);
      const packagePaths = Object.keys(lock.packages ?? {});
      const replaced = packagePaths.filter((packagePath) => {
        const version = versions[packagePath.replace(/.*node_modules\//, '')];
        return version !== undefined && version !== lock.packages[packagePath].version;
      });
      // Nested packages are removed with their parent. npm would keep SDK 1.23's protobufjs 8 under 1.22, which can't load.
      for (const packagePath of packagePaths)
        if (replaced.some((parent) => `${packagePath}/`.startsWith(`${parent}/`))) delete lock.packages[packagePath];
      fs.writeFileSync(file, JSON.stringify(lock));
    }
  },
};

const pnpm: PackageManager = {
  program: 'pnpm',
  frozenInstallArgs: [...PNPM_ARGS, '--frozen-lockfile'],
  updateInstallArgs: [...PNPM_ARGS, '--no-frozen-lockfile', '--config.strict-peer-dependencies=false'],
  getFilterArgs: (members) => ['.', ...members].map((member) => `--filter=${member}`),
  scripts: SCRIPT_EVENTS,
  // pnpm 9 reads its settings from package.json, 11 from the workspace file, and 10 from both.
  async forceVersions(versions, manifest, root) {
    const settings = await readPnpmSettings(root);
    const overrides = mergeOverrides({ ...manifest.pnpm?.overrides, ...settings?.overrides }, versions);
    manifest.pnpm = { ...manifest.pnpm, overrides, allowNonAppliedPatches: true };
    fs.writeFileSync(path.join(root, PNPM_WORKSPACE), stringify({ ...settings, overrides, allowUnusedPatches: true }));
  },
};

const yarn: PackageManager = {
  program: 'yarn',
  frozenInstallArgs: [...YARN_ARGS, '--frozen-lockfile'],
  updateInstallArgs: YARN_ARGS,
  scripts: SCRIPT_EVENTS,
  forceVersions(versions, manifest) {
    manifest.resolutions = mergeOverrides(manifest.resolutions, versions);
  },
};

const yarnBerry: PackageManager = {
  ...yarn,
  frozenInstallArgs: ['install', '--immutable'],
  updateInstallArgs: ['install', '--no-immutable'],
  env: {
    YARN_NODE_LINKER: 'node-modules',
    YARN_ENABLE_TELEMETRY: '0',
    YARN_ENABLE_IMMUTABLE_CACHE: '0',
    YARN_ENABLE_INLINE_BUILDS: '1',
  },
  scripts: ['install', 'postinstall'],
};

const bun: PackageManager = {
  program: 'bun',
  frozenInstallArgs: ['install', '--frozen-lockfile'],
  updateInstallArgs: ['install'],
  getFilterArgs: (members) => ['./', ...members].map((member) => `--filter=${member}`),
  scripts: SCRIPT_EVENTS,
  forceVersions(versions, manifest) {
    manifest.overrides = mergeOverrides(manifest.overrides ?? manifest.resolutions, versions);
  },
};

const MANAGERS: Readonly<Record<string, PackageManager>> = { npm, pnpm, yarn, 'yarn@berry': yarnBerry, bun };

/** The manager that wrote the lockfile. Between several, or with none, package.json decides, then the user's install. */
export async function detectPackageManager(
  { root, lockfiles }: Workspace,
  original: string,
): Promise<{ manager: PackageManager; lockfile: string | undefined }> {
  const hint =
    (await detect({ cwd: root, stopDir: root, strategies: ['packageManager-field', 'devEngines-field'] })) ??
    (await detect({ cwd: original, stopDir: original, strategies: ['install-metadata'] }));
  const lockfile = lockfiles.find((name) => LOCKFILES[name] === hint?.name) ?? lockfiles[0];
  const fallback = fs.existsSync(path.join(root, PNPM_WORKSPACE)) ? 'pnpm' : (hint?.agent ?? 'npm');
  const isBerry = lockfile === 'yarn.lock' && /^__metadata:/m.test(fs.readFileSync(path.join(root, lockfile), 'utf8'));
  const name = isBerry ? 'yarn@berry' : (LOCKFILES[lockfile ?? ''] ?? fallback);
  const manager = MANAGERS[name];
  if (!manager) {
    throw new ReplayCheckError(
      'package-manager-unsupported',
      `replay-check installs with npm, pnpm, yarn or bun, not ${name}.`,
      {
        next: 'Add a lockfile of one of those, or name a prebuilt bundle or a directory with no lockfile.',
      },
    );
  }
  return { manager, lockfile };
}

/** The project's own overrides are dropped, however they select the package: `a>b`, `a/b`, `b@1`. */
function mergeOverrides<T>(own: Record<string, T> | undefined, versions: PackageVersions): Record<string, T | string> {
  const getSelectedPackage = (key: string): string =>
    /(@[^/@>]+\/)?[^/@>]+$/.exec(key.replace(/(?<=[^/>])@[^@]*$/, ''))?.[0] ?? key;
  const kept = Object.entries(own ?? {}).filter(([key]) => !Object.hasOwn(versions, getSelectedPackage(key)));
  return { ...Object.fromEntries(kept), ...versions };
}
