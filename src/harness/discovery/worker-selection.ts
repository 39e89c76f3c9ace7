// Which of a project's workers are checked, and under which names.
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import type { SkippedWorker } from '../../core/setup.js';
import { SourceLocator } from '../compilation/source-locator.js';
import { toRelativePath } from '../paths.js';
import { createPositionResolver } from '../static-analysis/parser.js';
import { listSites } from './instances.js';
import { resolveFile } from './module-resolution.js';
import { createOptionsModule } from './options-module.js';
import { getSource, ProjectSources } from './source-files.js';
import { findWorkerCalls } from './worker-calls.js';
import { createWorkerNames } from './worker-names.js';
import { type FoundWorker, findLikelyWorkflows, findNearestUnique, resolveWorkers } from './workers.js';

const WORKFLOWS_ONLY: FoundWorker = { options: [], bundlerOptions: [], taskQueues: [] };

export interface WorkerSelectionOptions {
  /** The file that exports the workflows, if the source does not show it. */
  readonly workflows?: string | undefined;
  /** The file that creates a worker, to select only that one. */
  readonly worker?: string | undefined;
}

export interface NamedWorker extends FoundWorker {
  readonly name: string;
}

export interface WorkerSelection {
  readonly sources: ProjectSources;
  readonly workers: readonly NamedWorker[];
  readonly skipped: readonly SkippedWorker[];
}

export function getCodeFile({ workflows, bundle }: FoundWorker): string {
  return workflows ?? bundle ?? '';
}

/** The file that creates the worker, beside which its options belong. */
export function getWorkerFile(worker: FoundWorker): string {
  return worker.call ? getSource(worker.call).file : getCodeFile(worker);
}

/** The file that creates the worker, and those of its callers, outermost last. */
function listWorkerFiles(worker: FoundWorker): string[] {
  return [getWorkerFile(worker), ...(worker.call ? listSites(worker.call) : []).map((site) => getSource(site).file)];
}

export function getOutermostFile(worker: FoundWorker): string {
  return listWorkerFiles(worker).at(-1) as string;
}

export function formatCallLocation({ call }: FoundWorker, cwd: string): string | undefined {
  if (!call) return undefined;
  const { file, text } = getSource(call);
  return `${toRelativePath(cwd, file)}:${createPositionResolver(text)(call.start).line}`;
}

/** Finds the workers under `cwd`, a real path. Those with the same workflows and options count as one. */
export async function selectWorkers(cwd: string, selection: WorkerSelectionOptions = {}): Promise<WorkerSelection> {
  const [workflows, workerFile] = (['workflows', 'worker'] as const).map((flag) => {
    const value = selection[flag];
    const file = value && resolveFile(path.resolve(cwd, value), cwd, new SourceLocator());
    if (value && !file) throw new ReplayCheckError('bad-flag', `--${flag} names ${value}, and there is no such file.`);
    return file;
  });
  const sources = await ProjectSources.open(cwd, workerFile ? [workerFile] : []);
  const calls = findWorkerCalls(sources);
  // A worker in such a file would be missed, with its converters and plugins.
  const unparsed = (workerFile ? [workerFile] : calls.files).find((file) => sources.parseErrors.has(file));
  if (unparsed) throw createParseError(toRelativePath(cwd, unparsed), sources.parseErrors.get(unparsed));
  const found = calls.workers
    .flatMap((call) => resolveWorkers(call, calls.bundlers))
    .filter((worker) => !workerFile || listWorkerFiles(worker).includes(workerFile));
  if (workerFile && found.length === 0)
    throw new ReplayCheckError('no-worker', `${selection.worker} has no call of Worker.create.`);

  const candidates = found.filter(({ isActivityOnly }) => !isActivityOnly);
  const { workers, skipped } = workflows
    ? {
        workers: [{ ...findWorkerForWorkflows(workflows, workerFile ? found : candidates, cwd), workflows }],
        skipped: [],
      }
    : locateWorkflows(candidates.length > 0 ? found : [...found, WORKFLOWS_ONLY], sources, cwd);
  const merged = mergeWorkers(workers, cwd);
  const names = createWorkerNames(
    merged.map((worker) => ({
      files: [getOutermostFile(worker), getCodeFile(worker)].map((file) => toRelativePath(cwd, file)),
      taskQueues: worker.taskQueues,
    })),
  );
  return { sources, workers: merged.map((worker, index) => ({ ...worker, name: names[index] as string })), skipped };
}

/** Gives a worker whose workflows path is unknown the one likely file near it. */
function locateWorkflows(
  found: readonly FoundWorker[],
  sources: ProjectSources,
  cwd: string,
): { workers: FoundWorker[]; skipped: SkippedWorker[] } {
  const needsSearch = found.some(({ workflows, isActivityOnly }) => !workflows && !isActivityOnly);
  const likely = needsSearch ? findLikelyWorkflows(sources) : [];
  const workers: FoundWorker[] = [];
  const skipped = new Map<string, SkippedWorker>();
  for (const candidate of found) {
    const nearFile = candidate.call ? getWorkerFile(candidate) : path.join(cwd, 'package.json');
    const worker = { ...candidate, workflows: candidate.workflows ?? findNearestUnique(likely, nearFile, String) };
    const call = formatCallLocation(candidate, cwd) ?? '';
    if (candidate.isActivityOnly)
      skipped.getOrInsert(call, { call, reason: 'it runs no workflows', hasWorkflows: false });
    else if (getCodeFile(worker)) workers.push(worker);
    else {
      const reason = 'its workflows path is computed at run time; name it with `init --worker FILE --workflows FILE`';
      skipped.set(call, { call, reason, hasWorkflows: true });
    }
  }
  if (workers.length > 0) return { workers, skipped: [...skipped.values()] };
  const names = likely.slice(0, 5).map((file) => toRelativePath(cwd, file));
  throw new ReplayCheckError(
    'no-workflows',
    names.length > 0
      ? `Several files may hold the workflows, such as ${names.join(', ')}.`
      : 'No workflows were found in this directory.',
    { next: 'Name the file that exports them all: --workflows src/workflows.ts' },
  );
}

/** Workers that differ only in their task queue replay alike. */
function mergeWorkers(workers: readonly FoundWorker[], cwd: string): FoundWorker[] {
  const target = { file: path.join(cwd, 'options.ts'), isEsm: true, includesTaskQueue: false };
  return [...Map.groupBy(workers, getCodeFile).values()]
    .flatMap((group) =>
      group.length > 1
        ? [...Map.groupBy(group, (worker) => createOptionsModule(worker, target).text).values()]
        : [group],
    )
    .map((group) => ({
      ...(group[0] as FoundWorker),
      taskQueues: [...new Set(group.flatMap(({ taskQueues }) => taskQueues))],
    }));
}

export function createParseError(name: string, reason: string | undefined): ReplayCheckError {
  return new ReplayCheckError('bad-source', `${name} can't be read as source code${reason ? `: ${reason}` : '.'}`, {
    next: 'It must be JavaScript or TypeScript in UTF-8. If your worker does not use it, select that with `init --worker FILE`.',
  });
}

function findWorkerForWorkflows(workflows: string, workers: readonly FoundWorker[], cwd: string): FoundWorker {
  const exact = workers.find((worker) => worker.workflows === workflows);
  const unresolved = workers.filter((worker) => !worker.workflows);
  const candidates = exact ? [exact] : unresolved.length > 0 ? unresolved : workers;
  const locations = new Set(candidates.map((candidate) => formatCallLocation(candidate, cwd)));
  if (locations.size <= 1) return candidates[0] ?? WORKFLOWS_ONLY;
  throw new ReplayCheckError(
    'several-workers',
    `Several workers may run these workflows: ${[...locations].join(', ')}.`,
    {
      next: 'Name the file of the right one with --worker.',
    },
  );
}
