import path from 'node:path';
import { formatShellCommand } from '../../core/shell-command.js';
import type { Project, ProjectOptions } from '../project/project.js';

/** A shell expands a glob to more paths than a report should print. */
const MAX_PATH_COUNT = 3;

/** The `fix` command line for the code, baseline and history files of a check. */
export function formatFixCommand(
  { worker }: Project,
  options: ProjectOptions & { readonly paths?: readonly string[] | undefined },
): string {
  const givenPaths = options.paths?.filter((entry) => entry !== '-') ?? [];
  const paths = givenPaths.length > MAX_PATH_COUNT ? [...new Set(givenPaths.map(path.dirname))] : givenPaths;
  const valuesByFlag = {
    '--config': typeof options.config === 'string' ? options.config : undefined,
    '--worker': worker?.name,
    '--workflows': options.workflows,
    '--worker-options': options.workerOptions,
    '--build': options.builds,
    '--against': [options.against || []].flat()[0],
  };
  const flags = Object.entries(valuesByFlag).flatMap(([flag, values]) =>
    [values ?? []].flat().flatMap((value) => [flag, value]),
  );
  return formatShellCommand(['replay-check', 'fix', ...paths, ...flags]);
}
