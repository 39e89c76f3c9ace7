import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { getErrorMessage } from '../../core/error.js';
import { writeFileAtomically } from '../../harness/filesystem/atomic-write.js';
import { listAncestors } from '../../harness/paths.js';

/** A device or a pipe, which an atomic write would replace with a file. */
export function isStream(file: string): boolean {
  const stats = fs.existsSync(file) && fs.statSync(file);
  return stats && !stats.isFile() && !stats.isDirectory();
}

/** Throws if `file` can't be written. It changes nothing on disk. */
export function assertWritable(file: string): void {
  if (/[\\/]$/.test(file) || (fs.existsSync(file) && fs.statSync(file).isDirectory()))
    throw new Error('it is a directory');
  const directory =
    listAncestors(path.dirname(path.resolve(file))).find((candidate) => fs.existsSync(candidate)) ?? '.';
  if (!fs.statSync(directory).isDirectory()) throw new Error(`${path.basename(directory)} is not a directory`);
  fs.accessSync(directory, fs.constants.W_OK);
}

export function isHistoryFile(file: string): boolean {
  const text = fs.statSync(file, { throwIfNoEntry: false })?.isFile() && fs.readFileSync(file, 'latin1');
  return /"workflow_?execution_?started_?event_?attributes"\s*:/i.test(text || '');
}

/**
 * Notes the files that `--reporter NAME=FILE` names, and returns a function that deletes those that have not been
 * written since. After a command that fails without a report, CI would otherwise publish an earlier run's. It reads
 * `argv` itself, since the failure can be a flag that does not parse.
 */
export function trackReportFiles(argv: readonly string[]): () => void {
  const options = { reporter: { type: 'string', multiple: true } } as const;
  const { values, positionals } = parseArgs({ args: [...argv], options, strict: false });
  const inputs = new Set(positionals.map((input) => path.resolve(input)));
  const files = [values.reporter ?? []]
    .flat()
    .flatMap((value) => /=(.+)/s.exec(String(value))?.[1] ?? [])
    // `/dev/stdout` resolves to the file that the shell redirects it to.
    .filter((file) => file !== '-' && !file.startsWith('/dev/') && !inputs.has(path.resolve(file)));
  const getVersion = (file: string): bigint | undefined => {
    const stats = fs.existsSync(file) ? fs.statSync(file, { bigint: true }) : undefined;
    return stats?.isFile() ? stats.ctimeNs : undefined;
  };
  const versions = new Map(files.map((file) => [file, getVersion(file)]));

  return () => {
    for (const [file, version] of versions) {
      try {
        if (version !== undefined && version === getVersion(file) && !isHistoryFile(file))
          fs.rmSync(fs.realpathSync(file));
      } catch (error) {
        process.stderr.write(
          `warning: ${file} is from an earlier run, and can't be deleted: ${getErrorMessage(error)}\n`,
        );
      }
    }
  };
}

export async function writeReportFile(file: string, text: string): Promise<void> {
  if (isStream(file)) return fs.promises.writeFile(file, text);
  writeFileAtomically(file, text);
}

/** The path of `root` in its repository, which `actions/checkout` can put in a subdirectory of the workspace. */
export function getRepositoryRelativePath(root: string): string {
  const resolveRealPath = (directory: string): string =>
    fs.existsSync(directory) ? fs.realpathSync(directory) : path.resolve(directory);
  const { GITHUB_WORKSPACE } = process.env;
  const workspace = GITHUB_WORKSPACE && resolveRealPath(GITHUB_WORKSPACE);
  const project = resolveRealPath(root);
  const parentDirectories = listAncestors(project);
  const isCheckout = (directory: string): boolean => fs.existsSync(path.join(directory, '.git'));
  const repositoryRoot = workspace
    ? (parentDirectories.slice(0, parentDirectories.indexOf(workspace) + 1).findLast(isCheckout) ?? workspace)
    : (parentDirectories.find(isCheckout) ?? project);
  return path.relative(repositoryRoot, project).replaceAll(path.sep, '/');
}
