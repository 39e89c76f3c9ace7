import { existsSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import type { HistorySource } from '../../core/history/history.js';
import { isInShard } from '../../core/shard.js';
import { addManifestMetadata } from '../golden/manifest-metadata.js';
import { findHistories } from '../history/find.js';
import { containsPath } from '../paths.js';
import type { Project } from '../project/project.js';
import type { CodecServer } from '../replay/remote-codec.js';
import type { FileSet, HistoryInput, InputOptions } from './history-input.js';

const DEFAULT_HISTORY_DIRECTORY = 'histories';

export interface FindFileSetOptions extends Pick<InputOptions, 'paths' | 'shard' | 'allowEmpty'> {
  /** The command also works with no history, so the default directory need not exist. */
  readonly areHistoriesOptional?: boolean;
}

/** The paths in the config's `histories` and in each worker's. Empty if it has none. */
export function listConfiguredHistoryPaths({ config }: Pick<Project, 'config'>): string[] {
  return [config, ...Object.values(config.workers ?? {})].flatMap(({ histories }) => histories ?? []);
}

/** Finds the history files of a command: `paths`, or else the config's, or else the default directory. */
export async function findFileSet(project: Project, options: FindFileSetOptions): Promise<FileSet> {
  const { root, cwd, config } = project;
  const { paths = [], shard, allowEmpty, areHistoriesOptional } = options;
  const configuredPaths = listConfiguredHistoryPaths(project);
  const givenPaths = paths.map((entry) =>
    entry === '-' || cwd === root ? entry : path.relative(root, path.resolve(cwd, entry)) || '.',
  );
  const isImplicit = givenPaths.length === 0 && configuredPaths.length === 0;
  const needsDefaultDirectory = isImplicit && !areHistoriesOptional;
  const usesDefaultDirectory =
    !config.histories && (needsDefaultDirectory || existsSync(path.join(root, DEFAULT_HISTORY_DIRECTORY)));
  const searchPaths =
    givenPaths.length > 0
      ? givenPaths
      : [...configuredPaths, ...(usesDefaultDirectory ? [DEFAULT_HISTORY_DIRECTORY] : [])];

  const allSources = await addManifestMetadata(await findHistories(searchPaths, root));
  const isOptional = isImplicit && Boolean(areHistoriesOptional);
  if (allSources.length === 0 && shard && !allowEmpty && !isOptional)
    throw new ReplayCheckError('no-histories', `No history was found in ${searchPaths.join(', ')}.`);
  if (!allowEmpty && allSources.length > 0 && givenPaths.length > 1)
    assertNoEmptyDirectory(root, givenPaths, allSources);

  const resolvePaths = (entries: readonly string[]): string => entries.map((entry) => path.resolve(root, entry)).join();
  const isWholeSet = givenPaths.length === 0 || resolvePaths(givenPaths) === resolvePaths(configuredPaths);
  const scope = isWholeSet ? 'all' : configuredPaths.length > 0 ? 'part' : 'given';
  if (!shard) return { sources: allSources, scope, isOptional };
  return {
    sources: allSources.filter(({ name }) => isInShard(name, shard)),
    scope: 'part',
    isOptional,
    allShards: { scope, names: allSources.map(({ name }) => name).sort() },
  };
}

/** Among several directories, an empty one is most often a download that failed. */
function assertNoEmptyDirectory(root: string, paths: readonly string[], sources: readonly HistorySource[]): void {
  const sourceDirectories = new Set(sources.flatMap((source) => ('file' in source ? path.dirname(source.file) : [])));
  for (const entry of paths) {
    const directory = path.resolve(root, entry);
    if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) continue;
    const realPath = realpathSync(directory);
    if (sourceDirectories.values().some((other) => containsPath(realPath, realpathSync(other)))) continue;
    throw new ReplayCheckError('no-histories', `No history was found in ${entry}.`, {
      next: 'If that is expected, pass --allow-empty.',
    });
  }
}

export async function openFileInput(project: Project, options: InputOptions): Promise<HistoryInput> {
  const { shard, namespace } = options;
  const { sources, scope, allShards } = options.fileSet ?? (await findFileSet(project, options));
  return {
    scope,
    ...(allShards && { allShards }),
    expectedSourceCount: sources.length,
    remoteCodec: await loadFileCodec(options, project.cwd),
    listSources: async () => (namespace ? sources.map((source) => ({ ...source, namespace })) : sources),
    getTotalCount: () => sources.length,
    getSummary: () => (shard ? { shard } : {}),
    close: async () => {},
  };
}

/** Only a flag sends files to a codec server. An environment variable that is set for the Temporal CLI does not. */
async function loadFileCodec(options: InputOptions, cwd: string): Promise<CodecServer | undefined> {
  if (!options.codecEndpoint && !options.profile) return undefined;
  const { createRemoteCodecFactory, loadProfile } = await import('../server/profile.js');
  const profile = loadProfile(options, cwd);
  return createRemoteCodecFactory(profile)(profile.namespace ?? 'default');
}
