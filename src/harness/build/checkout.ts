import { runGit } from '../git.js';

/** The commit that a directory's checkout is on, and whether the directory differs from it. Empty outside a repository. */
export async function describeCheckout(directory: string): Promise<{ revision?: string; dirty?: boolean }> {
  const [head, status] = await Promise.all([
    runGit(directory, ['rev-parse', '--verify', 'HEAD']),
    runGit(directory, ['status', '--porcelain', '--untracked-files=normal', '--', '.']),
  ]);
  return head.failed || status.failed ? {} : { revision: head.stdout, dirty: status.stdout !== '' };
}
