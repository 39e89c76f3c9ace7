import { isDeepStrictEqual } from 'node:util';
import type { BuildSpec } from '../../core/build.js';
import { ReplayCheckError } from '../../core/error.js';
import { getBuildNames, type Project, resolveBuild } from '../project/project.js';

export interface RehearsalBuildOptions {
  /** The deployed build: a build's name, a directory or `git:REF`. By default, the config's baseline. */
  readonly from?: string | undefined;
  /** The build to release, likewise. By default, the only other one. */
  readonly to?: string | undefined;
  /** A configured build to roll back to. By default, `to` with the patches that `from` lacks declined. */
  readonly declining?: string | undefined;
}

export interface RehearsalBuilds {
  readonly from: BuildSpec;
  readonly to: BuildSpec;
  readonly declining: BuildSpec | undefined;
}

export function resolveRehearsalBuilds(project: Project, options: RehearsalBuildOptions): RehearsalBuilds {
  const names = getBuildNames(project);
  const createFlagError = (message: string, next: string): Error =>
    new ReplayCheckError('bad-flag', message, { next: `${next} The builds are: ${names.join(', ')}.` });
  const reference = options.from ?? project.config.baseline;
  if (!reference)
    throw createFlagError('The deployed build is not specified.', 'Give --from BUILD, DIRECTORY or git:REF.');
  const from = resolveBuild(
    project,
    reference,
    findUnusedName('baseline', names),
    options.from ? project.cwd : project.root,
  );

  const others = names.filter((name) => name !== from.name && isDeployableBuild(project.config.builds?.[name] ?? {}));
  const target = options.to ?? (others.length === 1 ? others[0] : others.find((name) => name === 'current'));
  if (!target)
    throw createFlagError('The build to release is not specified.', 'Give --to BUILD, DIRECTORY or git:REF.');
  const to = resolveBuild(project, target, findUnusedName('current', project.config.builds ? names : [from.name]));
  if (from.name === to.name) throw createFlagError(`--from and --to are both ${to.name}.`, 'Name two builds.');

  const { declining } = options;
  if (declining !== undefined && (!names.includes(declining) || declining === from.name || declining === to.name))
    throw createFlagError(`--declining names ${declining}.`, 'It must name a third build of the config.');
  return { from, to, declining: declining === undefined ? undefined : resolveBuild(project, declining, declining) };
}

/** False for a build that only represents an experiment or a rollback. */
export function isDeployableBuild({ informational, ungate, declinePatches }: Omit<BuildSpec, 'name'>): boolean {
  return !informational && !ungate && !declinePatches;
}

/** `to` with these patches declined. Where the config has just that build, it has that build's name. */
export function createDecliningSpec(
  project: Project,
  { from, to }: RehearsalBuilds,
  patches: readonly string[],
): BuildSpec {
  const spec = { ...to, declinePatches: [...(to.declinePatches ?? []), ...patches] };
  const normalizeSpec = ({ name, informational, declinePatches, ...rest }: BuildSpec): unknown => [
    JSON.parse(JSON.stringify(rest)),
    new Set(declinePatches),
  ];
  const names = getBuildNames(project);
  const configuredName = names.find(
    (name) =>
      name !== from.name &&
      project.config.builds?.[name]?.declinePatches &&
      isDeepStrictEqual(normalizeSpec(resolveBuild(project, name, name)), normalizeSpec(spec)),
  );
  return { ...spec, name: configuredName ?? findUnusedName(`${to.name}-declining`, names) };
}

function findUnusedName(name: string, usedNames: readonly string[]): string {
  let unused = name;
  for (let suffix = 2; usedNames.includes(unused); suffix++) unused = `${name}-${suffix}`;
  return unused;
}
