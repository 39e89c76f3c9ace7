import type { Build } from '../../core/build.js';
import type { BuildReport } from '../../core/check/report.js';
import { type Problem, ReplayCheckError, toProblem } from '../../core/error.js';
import { prepareBuild } from '../build/prepare.js';
import type { OperationOptions } from '../events.js';
import type { PlannedBuild, Project } from '../project/project.js';
import type { BuildPoolOptions } from '../replay/build-pool.js';
import type { ReplaySettings } from '../replay/replay-settings.js';
import { Replayer } from '../replay/replayer.js';

export interface OpenBuildsOptions
  extends OperationOptions,
    Pick<ReplaySettings, 'showPayloads'>,
    Pick<BuildPoolOptions, 'expected' | 'env' | 'inspect' | 'entry'> {
  /** The number of replay processes, shared between the builds. */
  readonly concurrency: number;
  /** @internal Builds that are already being prepared, by name. */
  readonly preparedBuilds?: ReadonlyMap<string, Promise<Build>> | undefined;
  /** @internal Receives the builds once their pools have been created. */
  readonly onBuildsOpened?: ((builds: readonly CheckedBuild[], project: Project) => void) | undefined;
  /** Can be a promise, since the codec server's address can depend on the worker options. */
  readonly remoteCodec?: ReplaySettings['remoteCodec'] | Promise<ReplaySettings['remoteCodec']>;
}

/** One build of a check. It has a replayer unless it could not be prepared. */
export interface CheckedBuild extends PlannedBuild {
  readonly name: string;
  readonly replayer?: Replayer;
  /** Why it could not be prepared, bundled or started, once that is known. */
  readonly problem?: Problem | undefined;
}

/** Prepares each build and starts its pool. It never rejects: a build that fails has a `problem`. */
export async function openBuilds(
  project: Project,
  plannedBuilds: readonly PlannedBuild[],
  options: OpenBuildsOptions,
): Promise<CheckedBuild[]> {
  const { ignore, control } = project.config;
  const { showPayloads, concurrency, expected, env, inspect, entry } = options;
  const settings = Promise.resolve(options.remoteCodec).then((remoteCodec) => ({
    ignore,
    control,
    showPayloads,
    remoteCodec,
  }));
  const poolOptions = { size: Math.ceil(concurrency / plannedBuilds.length), expected, env, inspect, entry };
  const firstBundleByCode = new Map<string, BuildPoolOptions['sharedBundle']>();

  const builds = await Promise.all(
    plannedBuilds.map(async ({ spec, role }): Promise<CheckedBuild> => {
      try {
        const build = await (options.preparedBuilds?.get(spec.name) ?? prepareBuild(spec, project.root, options));
        // Builds that differ only in their patch settings share one bundle.
        const codeKey = JSON.stringify([
          build.root,
          build.workflows,
          build.bundle,
          build.workerOptions,
          build.sourceOverrides,
        ]);
        const replayer = new Replayer(build, settings, {
          ...poolOptions,
          sharedBundle: firstBundleByCode.get(codeKey),
        });
        firstBundleByCode.getOrInsert(codeKey, replayer.pool.bundled);
        return {
          spec,
          role,
          name: spec.name,
          replayer,
          get problem() {
            return replayer.problem;
          },
        };
      } catch (error) {
        return { spec, role, name: spec.name, problem: toProblem(error) };
      }
    }),
  );
  options.onBuildsOpened?.(builds, project);
  return builds;
}

/** The error for a build that can't run. The message names the build, unless the problem's own already does. */
export function createBuildError(buildName: string, { code, message, next }: Problem): ReplayCheckError {
  const prefix = `Build "${buildName}"`;
  return new ReplayCheckError(code, message.startsWith(prefix) ? message : `${prefix}: ${message}`, { next });
}

/** The build's entry in a report, without its control. */
export async function describeBuild(build: CheckedBuild): Promise<BuildReport> {
  const { name, role, spec, replayer } = build;
  const bundled = await replayer?.pool.bundled.catch(() => undefined);
  const { sdk, ...contents } = bundled?.contents ?? { sdk: '', plugins: [], packages: {}, warnings: [] };
  return {
    name,
    sdk,
    role,
    origin: replayer?.build.origin ?? 'not prepared',
    revision: replayer?.build.revision,
    ungate: spec.ungate,
    declinePatches: spec.declinePatches,
    ...contents,
    workflowTypes: replayer?.workflowTypes ?? [],
    problem: build.problem,
  };
}
