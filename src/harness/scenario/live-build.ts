import type { Build } from '../../core/build.js';
import { ReplayCheckError } from '../../core/error.js';
import { ChildProcessCrashedError, RpcChildProcess } from '../process/child-process.js';
import type { Project } from '../project/project.js';
import { createStartupError } from '../replay/crash-finding.js';
import type { LiveBuildInfo, LiveService } from './protocol.js';

/** A build whose process is ready to start workers. */
export interface LiveBuild extends LiveBuildInfo {
  readonly build: Build;
  readonly child: RpcChildProcess<LiveService>;
}

/** A build with the patches that it declines. Several variants can share one process. */
export interface WorkerVariant {
  readonly name: string;
  readonly live: LiveBuild;
  readonly declinedPatches: readonly string[];
}

export function createWorkerVariant(live: LiveBuild): WorkerVariant {
  return { name: live.build.name, live, declinedPatches: live.build.declinePatches ?? [] };
}

/** An activity that reads TEMPORAL_ADDRESS gets `address`, never the user's own server. */
export function startLiveProcess(build: Build, address: string): RpcChildProcess<LiveService> {
  return new RpcChildProcess(new URL('./process.js', import.meta.url), {
    cwd: build.root,
    env: { TEMPORAL_ADDRESS: address },
  });
}

export async function loadLiveBuild(
  child: RpcChildProcess<LiveService>,
  build: Build,
  project: Project,
): Promise<LiveBuild> {
  const source = project.configFile ?? { scenarios: project.config.scenarios };
  try {
    structuredClone(source);
  } catch {
    throw new ReplayCheckError('bad-config', 'A scenario holds a function, so the config must be a file.', {
      next: "Functions run in the build's own process, which imports that file. Pass its path as `config`.",
    });
  }
  try {
    return {
      ...(await child.call('load', build, {
        source,
        workerName: project.configFile && project.worker?.name,
        realActivities: project.config.realActivities,
      })),
      build,
      child,
    };
  } catch (error) {
    const cause = createStartupError(error);
    if (!(cause instanceof ReplayCheckError)) throw cause;
    throw new ReplayCheckError(cause.code, `Build ${build.name}: ${cause.message}`, { cause, next: cause.next });
  }
}

/** Explains the crash of a live process. */
export function toLiveProcessError(error: unknown, { name }: Build): unknown {
  if (!(error instanceof ChildProcessCrashedError)) return error;
  const reason = {
    'never-yields': 'workflow code ran without ever yielding',
    'out-of-memory': 'workflow code ran out of memory',
    stalled: 'it made no progress',
    none: `it exited with ${error.exitReason}. ${/^\w*Error\b.*/m.exec(error.output)?.[0] ?? ''}`.trim(),
  }[error.watchdogReport?.cause ?? 'none'];
  return new ReplayCheckError('build-crashed', `The process of build ${name} ended: ${reason}`, {
    next: 'Run one scenario at a time with --scenario to find the cause. An activity must not exit its process.',
  });
}
