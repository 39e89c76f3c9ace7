import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { type GitResult, runGit, splitRecords } from '../git.js';
import { isFile } from '../paths.js';
import type { BuildSource } from './build-source.js';
import { redactCredentials } from './credentials.js';
import { keepLinksInside } from './file-tree.js';

/** A commit of the repository or of a submodule, and where its files go. */
interface RepositoryCommit {
  readonly gitDirectory: string;
  readonly commit: string;
  readonly relativePath: string;
}

const MAX_LFS_POINTER_BYTES = 1024;
// Each of these features would write to the user's repository, run its hooks, leave files out, or download LFS objects.
const PLAIN_CHECKOUT_ARGS = [
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'core.fsmonitor=false',
  `core.hooksPath=${os.devNull}`,
  'submodule.recurse=false',
  'filter.lfs.process=',
  'filter.lfs.smudge=',
  'filter.lfs.required=false',
].flatMap((setting) => ['-c', setting]);

/** A revision of the repository that contains `directory`, with the submodules that the checkout has. */
export async function createRevisionSource(ref: string, directory: string): Promise<BuildSource> {
  if (ref === '' || /^[-^]/.test(ref)) {
    throw new ReplayCheckError('revision-missing', `"${ref}" is not a git revision.`, {
      next: 'Name a branch, a tag or a commit, such as git:origin/main.',
    });
  }
  const [repository, commit] = await Promise.all([
    runGit(directory, ['rev-parse', '--show-toplevel', '--absolute-git-dir']),
    runGit(directory, ['rev-parse', '--verify', '--quiet', `${ref}^{commit}`]),
  ]);
  if (repository.failed) {
    throw new ReplayCheckError('no-repository', `Can't read the revision ${ref}: ${repository.errorText}`, {
      next: 'Run the check in a git checkout, or name a directory instead of the revision.',
    });
  }
  if (commit.failed) throw await createMissingRevisionError(ref, directory);

  const [toplevel = '', gitDirectory = ''] = repository.stdout.split('\n');
  const top = path.resolve(toplevel);
  const parts = await listWithSubmodules({ gitDirectory, commit: commit.stdout, relativePath: '' }, top);
  return {
    top,
    identity: JSON.stringify(parts),
    revision: commit.stdout,
    async writeTo(tree, signal) {
      for (const part of parts) await checkOutCommit(part, tree, signal);
      await keepLinksInside(tree, top);
    },
  };
}

async function listWithSubmodules(part: RepositoryCommit, top: string): Promise<RepositoryCommit[]> {
  const read = (...args: string[]) => runGit(top, ['--git-dir', part.gitDirectory, '--work-tree', top, ...args]);
  const listed = await read('config', '-z', '--blob', `${part.commit}:.gitmodules`, '--get-regexp', '\\.path$');
  const parts = [part];
  for (const record of splitRecords(listed)) {
    const [, name = '', submodulePath = ''] = /^submodule\.(.*)\.path\n(.*)$/.exec(record) ?? [];
    const relativePath = path.join(part.relativePath, submodulePath);
    const gitDirectory = [path.join(part.gitDirectory, 'modules', name), path.join(top, relativePath, '.git')].find(
      existsSync,
    );
    // A submodule that was never fetched is an empty directory in the checkout too.
    if (!gitDirectory) continue;
    const commit = await read('rev-parse', '--verify', '--quiet', `${part.commit}:${submodulePath}`);
    if (!commit.failed)
      parts.push(...(await listWithSubmodules({ gitDirectory, commit: commit.stdout, relativePath }, top)));
  }
  return parts;
}

/** Uses an index of its own. `git archive` would obey export-ignore, and `git worktree` writes to the repository. */
async function checkOutCommit(
  { gitDirectory, commit, relativePath }: RepositoryCommit,
  tree: string,
  signal?: AbortSignal,
): Promise<void> {
  const target = path.join(tree, relativePath);
  const index = `${tree}.index`;
  mkdirSync(target, { recursive: true });
  const repository = [...PLAIN_CHECKOUT_ARGS, '--git-dir', gitDirectory, '--work-tree', target];
  if (relativePath && (await runGit(target, [...repository, 'cat-file', '-e', commit])).failed) {
    throw new ReplayCheckError('revision-missing', `The submodule ${relativePath} lacks the commit ${commit}.`, {
      next: `Run this in ${relativePath}: git fetch origin ${commit}`,
    });
  }
  const env = { GIT_INDEX_FILE: index };
  const written = await runGit(target, [...repository, 'read-tree', '--reset', '-u', commit], { env, signal });
  if (!written.failed)
    await restoreLfsFiles((...args) => runGit(target, [...repository, ...args], { env, signal }), target);
  rmSync(index, { force: true });
  if (written.failed) {
    const message = `Can't write the files of ${commit} to the cache:\n${redactCredentials(written.errorText)}`;
    throw new ReplayCheckError('checkout-failed', message, {
      next: 'If the disk is full, run `replay-check cache clear` or set REPLAY_CHECK_CACHE_DIR.',
    });
  }
}

/** Replaces each LFS pointer by its object, if the repository already has that. */
async function restoreLfsFiles(git: (...args: string[]) => Promise<GitResult>, target: string): Promise<void> {
  const names = splitRecords(await git('ls-files', '-z', ':(attr:filter=lfs)'));
  if (names.length === 0) return;
  const [commonDirectory, storage] = await Promise.all([
    git('rev-parse', '--git-common-dir'),
    git('config', 'lfs.storage'),
  ]);
  const objects = path.resolve(target, commonDirectory.stdout, storage.stdout || 'lfs', 'objects');
  for (const file of names.map((name) => path.join(target, name))) {
    const stats = lstatSync(file);
    const pointer = stats.isFile() && stats.size < MAX_LFS_POINTER_BYTES ? readFileSync(file, 'utf8') : '';
    const [, id = ''] = /^oid sha256:([\da-f]{64})$/m.exec(pointer) ?? [];
    const object = path.join(objects, id.slice(0, 2), id.slice(2, 4), id);
    if (isFile(object)) copyFileSync(object, file, constants.COPYFILE_FICLONE);
  }
}

async function createMissingRevisionError(ref: string, directory: string): Promise<ReplayCheckError> {
  const [shallowness, listed] = await Promise.all([
    runGit(directory, ['rev-parse', '--is-shallow-repository']),
    runGit(directory, ['remote']),
  ]);
  const isShallow = shallowness.stdout === 'true';
  const remotes = listed.stdout.split('\n').filter(Boolean);
  const message = `${isShallow ? 'This shallow clone' : 'The repository'} has no revision ${ref}.`;
  const next = remotes.length > 0 ? formatFetchAdvice(ref, remotes, isShallow) : 'Check its name with `git log --all`.';
  return new ReplayCheckError('revision-missing', message, { next });
}

function formatFetchAdvice(ref: string, remotes: readonly string[], isShallow: boolean): string {
  const name = ref.replace(/[~^].*/, '').replace(/^(refs\/)?remotes\//, '');
  const owner = remotes.find((candidate) => name.startsWith(`${candidate}/`));
  const remote = owner ?? (remotes.includes('origin') ? 'origin' : remotes[0]);
  const depth = !isShallow ? [] : /[~^]/.test(ref) ? ['--unshallow'] : ['--depth=1'];
  const fetch = (...refspecs: string[]): string =>
    ['git fetch', ...depth, remote, ...refspecs.map(quoteArgument)].join(' ');

  if (owner) return `Fetch it: ${fetch(`+refs/heads/${name.slice(owner.length + 1)}:refs/remotes/${name}`)}`;
  if (/^[0-9a-f]{40,64}$/.test(name)) return `Fetch it: ${fetch(name)}`;
  if (name === 'HEAD' || name === '@') return isShallow ? `Fetch it: ${fetch()}` : 'Check its name with `git log`.';
  // A server serves commits by their full id only.
  if (/^[0-9a-f]{7,}$/.test(name)) return `Fetch it: git fetch ${isShallow ? '--unshallow ' : ''}${remote}`;
  return `Fetch it: ${fetch(`${name}:${name}`)}\nFor a tag: ${fetch('tag', name)}`;
}

function quoteArgument(word: string): string {
  return /^[\w+:@./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
