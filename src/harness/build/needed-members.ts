import path from 'node:path';
import { TsconfigReader } from '../compilation/tsconfig.js';
import { rebasePath } from '../paths.js';
import { declaresSdk, findOwningMember, getDependencies, type Workspace } from '../workspace.js';
import type { BuildCopyRequest } from './build-source.js';

export interface NeededMembers {
  /** The root, the packages that declare the SDK or hold the build's files, and their dependencies. */
  readonly declared: readonly string[];
  /** Those, and the packages that a tsconfig alias lets them import. An alias list often names every package. */
  readonly importable: readonly string[];
}

/** The workspace packages that workers need, in the workspace's order. A `prepare` command may need any. */
export function findNeededMembers(workspace: Workspace, request: BuildCopyRequest, tree: string): NeededMembers {
  const { root, members } = workspace;
  const all = [...members.keys()];
  if (request.prepare) return { declared: all, importable: all };
  const entries = [request.installDirectory, ...request.entryPackages].map((directory) =>
    findOwningMember(workspace, rebasePath(directory, request.source.top, tree)),
  );
  const starts = [root, ...entries, ...all.filter((member) => declaresSdk(members.get(member)))];
  const collectMembers = (listNext: (member: string) => string[]): string[] => {
    const reached = new Set(starts);
    for (const member of reached) for (const next of listNext(member)) reached.add(next);
    return all.filter((member) => reached.has(member));
  };

  const listDependencies = (member: string): string[] => {
    const manifest = members.get(member);
    const dependencies = { ...manifest?.peerDependencies, ...getDependencies(manifest) };
    return all.filter((other) => Object.hasOwn(dependencies, members.get(other)?.name ?? ''));
  };
  const tsconfigs = new TsconfigReader();
  const listAliasTargets = (member: string): string[] => {
    // The root's aliases only matter if it has workflows itself.
    if (member === root && !declaresSdk(members.get(root))) return [];
    const tsconfig = tsconfigs.find(path.join(member, 'src/index.ts'));
    return Object.keys(tsconfig?.config.compilerOptions?.paths ?? {})
      .flatMap((alias) => tsconfig?.resolveAlias(alias.replace('*', 'index')) ?? [])
      .map((target) => findOwningMember(workspace, target));
  };
  return {
    declared: collectMembers(listDependencies),
    importable: collectMembers((member) => [...listDependencies(member), ...listAliasTargets(member)]),
  };
}
