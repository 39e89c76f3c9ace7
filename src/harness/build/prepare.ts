import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Build, BuildSpec } from '../../core/build.js';
import { ReplayCheckError } from '../../core/error.js';
import { DISCOVERED_OPTIONS_PREFIX } from '../../core/setup.js';
import type { OperationOptions } from '../events.js';
import { containsPath, listAncestors } from '../paths.js';

const PATH_KEYS = ['workflows', 'workerOptions', 'bundle'] as const;

type PathKey = (typeof PATH_KEYS)[number];
type BuildPaths = { [Key in PathKey]?: string | undefined };

/** Makes a build ready on disk, without changing the user's files. Concurrent calls share their work. */
export async function prepareBuild(spec: BuildSpec, projectRoot: string, operation: OperationOptions): Promise<Build> {
  const project = path.resolve(projectRoot);
  const directory = path.resolve(project, spec.folder ?? '.');
  const origin = describeOrigin(spec);
  if (!existsSync(directory) || !statSync(directory).isDirectory()) {
    throw new ReplayCheckError(
      'folder-missing',
      `Build "${spec.name}": ${spec.folder ?? directory} is not a directory.`,
      {
        next: 'Name a project directory. A git revision is written git:REF.',
      },
    );
  }
  const discoveredName = spec.workerOptions?.startsWith(DISCOVERED_OPTIONS_PREFIX)
    ? spec.workerOptions.slice(DISCOVERED_OPTIONS_PREFIX.length)
    : undefined;
  const configured = PATH_KEYS.flatMap((key) => {
    const value = key === 'workerOptions' && discoveredName !== undefined ? undefined : spec[key];
    if (value === undefined) return [];
    // An absolute path into the project means this build's file of that name, or the wrong code would be checked.
    const base = path.isAbsolute(value) && [directory, project].find((parent) => containsPath(parent, value));
    return [[key, base ? path.relative(base, value) : value] as const];
  });

  const isModified = spec.git !== undefined || Boolean(spec.prepare) || Object.keys(spec.packages ?? {}).length > 0;
  const needsCopy =
    isModified || usesPlugAndPlay(directory) || (directory !== project && (await hasOwnLockfile(directory, project)));
  const entryFiles = configured.flatMap(([key, file]) => (key === 'bundle' ? [] : file));
  const copy = needsCopy
    ? await (await import('./build-copy.js')).getBuildCopy(spec, { directory, project, entryFiles }, operation)
    : undefined;
  const root = copy?.root ?? directory;

  let paths: BuildPaths = Object.fromEntries(configured.map(([key, file]) => [key, path.resolve(root, file)]));
  // A revision from before `init` has no options module, but it has the call that the module was copied from.
  const lacksOptions = spec.git !== undefined && paths.workerOptions !== undefined && !existsSync(paths.workerOptions);
  if (discoveredName !== undefined || lacksOptions) {
    const { findBuildWorker, writeDerivedOptions } = await import('./derived-options.js');
    const worker = await findBuildWorker(root, project, {
      codeFile: paths.workflows ?? paths.bundle,
      name: discoveredName,
    });
    if (worker && (worker.call || !lacksOptions)) {
      const code = worker.workflows ? { workflows: worker.workflows, bundle: undefined } : { bundle: worker.bundle };
      paths = { ...paths, ...code, workerOptions: await writeDerivedOptions(worker, root, operation) };
    } else if (!lacksOptions) {
      // Its workflows may exist and be run in a way that discovery does not recognize.
      const codeFile = paths.workflows ?? paths.bundle;
      const code = codeFile && existsSync(codeFile) ? 'worker-options-unknown' : 'worker-missing';
      throw new ReplayCheckError(code, `Build "${spec.name}" (${origin}) has no worker ${discoveredName}.`, {
        next: 'Name its workflows with --workflows, or run `replay-check init`.',
      });
    }
  }

  for (const [key] of configured) {
    const file = paths[key];
    if (file === undefined) continue;
    const mustBeInCopy = key === 'workflows' || (key === 'workerOptions' && !lacksOptions);
    if (!existsSync(file) || (copy && mustBeInCopy && !containsPath(copy.top, file)))
      throw createMissingFileError(spec, key);
    const isOtherSource = spec.git !== undefined || directory !== project;
    if (
      key !== 'workerOptions' &&
      isOtherSource &&
      !containsPath(root, file) &&
      file === path.resolve(project, spec[key] ?? '')
    ) {
      throw new ReplayCheckError(
        'build-is-current',
        `Build "${spec.name}" (${origin}) would run this project's own ${spec[key]}.`,
        {
          next: `That file is outside the project directory. Run from a directory that contains it, or give this build its own "${key}" in the config.`,
        },
      );
    }
  }
  return { ...spec, ...paths, root, origin, ...(copy?.revision && { revision: copy.revision }) };
}

function createMissingFileError(spec: BuildSpec, key: PathKey): ReplayCheckError {
  return new ReplayCheckError(
    'build-file-missing',
    `Build "${spec.name}" (${describeOrigin(spec)}) has no ${spec[key]}.`,
    {
      next:
        spec.git === undefined
          ? `Correct the path, or give this build its own "${key}" in the config.`
          : `If the file has moved since, give this build its own "${key}" in the config. If it is generated, give the build a "prepare" command.`,
    },
  );
}

function describeOrigin({ folder, git, packages = {} }: BuildSpec): string {
  const source = [folder, git === undefined ? '' : `git ${git}`].filter(Boolean).join(' at ') || 'working directory';
  const overrides = Object.entries(packages).map(([name, version]) => `${name}@${version}`);
  return overrides.length > 0 ? `${source} with ${overrides.join(', ')}` : source;
}

/** Yarn's Plug'n'Play leaves no node_modules for Node and the SDK's bundler to resolve from. */
function usesPlugAndPlay(directory: string): boolean {
  const hasFile = (parent: string, name: string): boolean => existsSync(path.join(parent, name));
  const nearest = listAncestors(directory).find(
    (parent) => hasFile(parent, 'yarn.lock') || hasFile(parent, 'node_modules/@temporalio'),
  );
  return nearest !== undefined && hasFile(nearest, '.pnp.cjs');
}

/** A directory in the project's own workspace shares the project's install, and one that is no package has no lockfile. */
async function hasOwnLockfile(directory: string, project: string): Promise<boolean> {
  if (!existsSync(path.join(directory, 'package.json'))) return false;
  const { findWorkspace } = await import('../workspace.js');
  const { root, lockfiles, members } = await findWorkspace(directory);
  if (lockfiles.length === 0 || !members.has(directory)) return false;
  return root === directory || root !== (await findWorkspace(project)).root;
}
