// Finds the workflows and the task queues of each worker.
import path from 'node:path';
import { containsPath, listAncestors } from '../paths.js';
import { readPackageJson } from '../sdk/locate-sdk.js';
import type { Node } from '../static-analysis/nodes.js';
import { listPossibleValues, type ObjectMember, resolveDefinition } from './expression-resolution.js';
import { getSource, type ProjectSources } from './source-files.js';
import { evaluateStrings } from './string-evaluation.js';
import { expandMember, isBundlerCall, listCallOptions, selectMembers, type WorkerCall } from './worker-calls.js';

const WORKFLOWS_FILE_PATTERN = /(^|[\\/.-])workflows?([\\/]index)?\.\w+$/;

export interface FoundWorker {
  /** The call that creates it. Absent if only workflows were found. */
  readonly call?: Node;
  readonly options: readonly ObjectMember[];
  /** The options of the `bundleWorkflowCode` call that makes its `workflowBundle`. */
  readonly bundlerOptions: readonly ObjectMember[];
  readonly workflows?: string | undefined;
  /** Its prebuilt bundle. */
  readonly bundle?: string | undefined;
  /** The task queues that the source shows. */
  readonly taskQueues: readonly string[];
  /** It certainly has no workflows. */
  readonly isActivityOnly?: boolean;
}

/** The directory of the nearest package.json. */
export function findPackageDirectory(file: string): string {
  return listAncestors(path.dirname(file)).find(readPackageJson) ?? path.dirname(file);
}

/** One worker for each workflows file that the call may use. */
export function resolveWorkers({ call, options }: WorkerCall, bundlers: readonly Node[]): FoundWorker[] {
  const bundles = selectMembers(options, 'workflowBundle');
  const ownBundler = bundles.flatMap(({ value }) => listPossibleValues(value)).find(isBundlerCall);
  const directFiles = resolveFileOption(options, 'workflowsPath');
  const bundler =
    bundles.length > 0 && directFiles.length === 0
      ? (ownBundler ?? findNearestUnique(bundlers, getSource(call).file, (node) => getSource(node).file))
      : undefined;
  const bundlerOptions = bundler ? listCallOptions(bundler) : [];
  const { undefinedNode } = getSource(call).sources;
  const worker = {
    call,
    options,
    bundlerOptions,
    bundle: resolveFileOption(expandMember(options, 'workflowBundle'), 'codePath')[0],
    taskQueues: evaluateTaskQueues(options),
    isActivityOnly: options.every(
      ({ key, value }) =>
        key !== undefined && (!/^workflow(sPath|Bundle)$/.test(key) || resolveDefinition(value) === undefinedNode),
    ),
  };
  const files = [...directFiles, ...resolveFileOption(bundlerOptions, 'workflowsPath')];
  return files.length > 0 ? files.map((workflows) => ({ ...worker, workflows })) : [worker];
}

/** The members with this key that no later one overrides unconditionally. */
export function selectEffectiveMembers(members: readonly ObjectMember[], key: string): ObjectMember[] {
  const selected = selectMembers(members, key);
  return selected.slice(
    Math.max(
      0,
      selected.findLastIndex(({ when }) => when.length === 0),
    ),
  );
}

function evaluateOption(value: Node): string[] {
  return evaluateStrings(value, findPackageDirectory(getSource(value).file));
}

function resolveFileOption(members: readonly ObjectMember[], key: string): string[] {
  const files = selectEffectiveMembers(members, key).flatMap(({ value }) => {
    const { file, sources } = getSource(value);
    return evaluateOption(value).flatMap(
      (text) =>
        sources.resolveFile(path.resolve(findPackageDirectory(file), text), file) ??
        sources.resolveFile(text, file) ??
        [],
    );
  });
  return [...new Set(files)];
}

function evaluateTaskQueues(options: readonly ObjectMember[]): string[] {
  const conditions = selectEffectiveMembers(options, 'workflowsPath').flatMap(({ when }) => when);
  return selectEffectiveMembers(options, 'taskQueue').flatMap(({ value }) => {
    // In `taskQueue === 'main' ? { workflowsPath } : {}`, the condition names the one queue that has workflows.
    const [required] = conditions.flatMap(({ test, is }) =>
      is &&
      test?.type === 'BinaryExpression' &&
      /^===?$/.test(test.operator) &&
      resolveDefinition(test.left) === resolveDefinition(value)
        ? test.right
        : [],
    );
    return evaluateOption(required ?? value);
  });
}

/** The only candidate in the package of `file`, or else the only candidate at all. */
export function findNearestUnique<T>(
  candidates: readonly T[],
  file: string,
  getFile: (candidate: T) => string,
): T | undefined {
  const nearby = candidates.filter((candidate) => containsPath(findPackageDirectory(file), getFile(candidate)));
  const [only, ...others] = nearby.length > 0 ? nearby : candidates;
  return others.length === 0 ? only : undefined;
}

/** The files that look like a workflows entry point: `workflows.ts`, or the index of `workflows/`. */
export function findLikelyWorkflows(sources: ProjectSources): string[] {
  const importers = ["'", '"'].flatMap((quote) => sources.search(`${quote}@temporalio/workflow${quote}`)).sort();
  const isIndex = (file: string): boolean => path.parse(file).name === 'index';
  const named = sources.files.filter(
    (file) =>
      WORKFLOWS_FILE_PATTERN.test(file) &&
      (isIndex(file)
        ? importers.some((importer) => containsPath(path.dirname(file), importer))
        : importers.includes(file)),
  );
  const indexed = named.filter(isIndex).map((file) => path.dirname(file));
  const entries = named.filter((file) => isIndex(file) || !indexed.some((directory) => containsPath(directory, file)));
  return entries.length > 0 ? entries : importers;
}
