import { existsSync } from 'node:fs';
import path from 'node:path';
import type { BuildSpec } from '../../core/build.js';
import type { BuildReport } from '../../core/check/report.js';
import { ReplayCheckError } from '../../core/error.js';
import { createProjectSet, loadRootProject, type Project, type ProjectOptions } from './project-set.js';

export type { Project, ProjectOptions };

const CODE_FLAGS = { workflows: '--workflows', workerOptions: '--worker-options', bundle: '--bundle' } as const;

export interface PlannedBuild {
  readonly spec: BuildSpec;
  readonly role: BuildReport['role'];
}

/** The single-worker project that a command works on. */
export async function loadProject(options: ProjectOptions): Promise<Project> {
  if (options.project) return options.project;
  const { project, selectedWorkers } = createProjectSet(await loadRootProject(options), options);
  if (selectedWorkers.length <= 1) return selectedWorkers[0] ?? project;
  throw new ReplayCheckError('bad-flag', 'This command works on one worker at a time.', {
    next: `Select one with --worker: ${selectedWorkers.map(({ worker }) => worker.name).join(', ')}.`,
  });
}

/** The names of the configured builds; `current` if there are none. */
export function getBuildNames({ config }: Project): string[] {
  const names = Object.keys(config.builds ?? {});
  return names.length > 0 ? names : ['current'];
}

/** The build that a name, a directory or `git:REF` refers to. The last two are named `fallbackName`. */
export function resolveBuild(project: Project, reference: string, fallbackName: string, base = project.cwd): BuildSpec {
  const { workflows, workerOptions, bundle, prepare, builds } = project.config;
  const names = getBuildNames(project);
  const own = names.includes(reference) ? builds?.[reference] : undefined;
  // A build's own `bundle` replaces the inherited `workflows`, and the reverse.
  const inherited = {
    workflows: own?.bundle ? undefined : workflows,
    bundle: own?.workflows ? undefined : bundle,
    workerOptions,
    prepare,
  };
  if (
    !(inherited.workflows || inherited.bundle || workerOptions || own?.workflows || own?.bundle || own?.workerOptions)
  ) {
    throw new ReplayCheckError(
      'no-workflows',
      project.configFile ? `${path.basename(project.configFile)} names no "workflows".` : 'No workflows are named.',
      {
        next: `Give the file that exports them: --workflows src/workflows.ts. Or ${project.configFile ? 'add it to the config' : 'run `replay-check init`'}.`,
      },
    );
  }
  if (names.includes(reference)) return { ...inherited, ...own, name: reference };
  if (reference.startsWith('git:')) return { ...inherited, name: fallbackName, git: reference.slice('git:'.length) };
  const directory = path.resolve(base, reference);
  if (existsSync(directory))
    return { ...inherited, name: fallbackName, folder: path.relative(project.root, directory) || '.' };
  throw new ReplayCheckError('unknown-build', `"${reference}" is neither a build nor a directory.`, {
    next: `The builds are: ${names.join(', ')}. For a git revision, write git:${reference}.`,
  });
}

/** The builds of a check, including the baselines. */
export function planBuilds(project: Project, options: ProjectOptions): PlannedBuild[] {
  const names = getBuildNames(project);
  const unknown = options.builds?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new ReplayCheckError('unknown-build', `There is no build "${unknown}".`, {
      next: `The builds are: ${names.join(', ')}.`,
    });

  const selectedNames = options.builds?.length ? names.filter((name) => options.builds?.includes(name)) : names;
  const baselines = resolveBaselines(project, options);

  const planned = selectedNames.map((name): PlannedBuild => {
    const baseline = baselines.find((spec) => spec.name === name);
    if (baseline) return { spec: baseline, role: 'baseline' };
    let spec = resolveBuild(project, name, name);
    if (Object.keys(options.packages ?? {}).length > 0)
      spec = { ...spec, packages: { ...spec.packages, ...options.packages } };
    if (options.ungate?.length) spec = { ...spec, ungate: [...(spec.ungate ?? []), ...options.ungate] };
    return { spec, role: spec.informational ? 'informational' : 'checked' };
  });
  for (const [key, flag] of Object.entries(CODE_FLAGS) as [keyof typeof CODE_FLAGS, string][]) {
    const ignoresFlag = ({ spec, role }: PlannedBuild): boolean =>
      role === 'baseline' || spec[key] !== project.config[key];
    if (options[key] && planned.every(ignoresFlag)) {
      throw new ReplayCheckError('bad-flag', `${flag} would have no effect: each build in the config names its own.`, {
        next: 'Change the build in the config, or run from a directory with no config.',
      });
    }
  }
  for (const spec of baselines) if (!selectedNames.includes(spec.name)) planned.push({ spec, role: 'baseline' });
  if (planned.every(({ role }) => role === 'baseline')) {
    throw new ReplayCheckError(
      'no-build',
      `${baselines[0]?.name} is the baseline, and there is no other build to check.`,
      {
        next: 'Add one to "builds" in the config, such as current: {}.',
      },
    );
  }
  // Results are compared with the first baseline in the plan, so baselines keep the order in which they were given.
  const remainingBaselines = [...baselines];
  return planned
    .map((build) => (build.role === 'baseline' ? { ...build, spec: remainingBaselines.shift() as BuildSpec } : build))
    .filter(({ spec }) => !project.worker?.absentBuilds?.includes(spec.name));
}

/** The references in `against`, or else the config's baseline. */
export function listBaselineReferences({ config }: Project, { against, builds }: ProjectOptions): string[] {
  // A build that `builds` names is checked, even if it is the default baseline.
  const defaultBaseline = builds?.includes(config.baseline ?? '') ? undefined : config.baseline;
  return [...new Set([(against ?? defaultBaseline) || []].flat())];
}

function resolveBaselines(project: Project, options: ProjectOptions): BuildSpec[] {
  const baseName = getBuildNames(project).includes('baseline') ? 'against' : 'baseline';
  const baseDirectory = options.against ? project.cwd : project.root;
  return listBaselineReferences(project, options).map((reference, index) =>
    resolveBuild(project, reference, index === 0 ? baseName : `${baseName}-${index + 1}`, baseDirectory),
  );
}

/** The builds of a command whose exit code gates a release. Refuses a plan in which no result could fail. */
export function planCheckBuilds(project: Project, options: ProjectOptions): PlannedBuild[] {
  const plannedBuilds = planBuilds(project, options);
  if (options.builds?.length || plannedBuilds.some(({ role }) => role === 'checked')) return plannedBuilds;
  const roles = plannedBuilds.map(({ spec, role }) => `${spec.name} (${role})`).join(', ');
  throw new ReplayCheckError('no-build', `No result could fail this check, since its only builds are ${roles}.`, {
    next: 'Add the code under test to "builds" in the config, such as current: {}.',
  });
}
