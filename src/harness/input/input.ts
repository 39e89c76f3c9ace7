import { ReplayCheckError } from '../../core/error.js';
import type { Project } from '../project/project.js';
import { openFileInput } from './file-input.js';
import type { HistoryInput, InputOptions } from './history-input.js';

export type { HistoryInput, InputOptions };

const SERVER_SELECTING_OPTIONS = [
  'server',
  'address',
  'query',
  'workflowId',
  'workflowType',
  'taskQueue',
  'since',
  'until',
  'includeClosed',
] as const;
/** With `paths`, these only configure how the files are decoded. */
const SERVER_IMPLYING_OPTIONS = ['namespace', 'profile'] as const;
const SERVER_ONLY_OPTIONS = [
  'limit',
  'sample',
  'seed',
  'timeBudget',
  'includePinned',
  'apiKey',
  'tlsCertPath',
  'rps',
] as const;

/** Whether the options ask for runs from a server. The environment alone never does. */
export function isServerInputRequested(options: InputOptions): boolean {
  const findFirstSetFlag = (names: readonly (keyof InputOptions)[]): string | undefined =>
    names
      .find((name) => options[name] !== undefined && options[name] !== false)
      ?.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  const selectingFlag = findFirstSetFlag(SERVER_SELECTING_OPTIONS);
  if (!options.paths?.length && (selectingFlag || findFirstSetFlag(SERVER_IMPLYING_OPTIONS))) return true;
  const unusableFlag = selectingFlag ?? findFirstSetFlag(SERVER_ONLY_OPTIONS);
  if (!unusableFlag) return false;
  throw new ReplayCheckError(
    'bad-flag',
    `--${unusableFlag} is for runs from a server, and these histories are files.`,
    {
      next: options.paths?.length
        ? `Omit the flag, or the paths (${options.paths[0]}). A query with spaces needs quotes.`
        : 'Add --server or --query.',
    },
  );
}

export async function openInput(project: Project, options: InputOptions): Promise<HistoryInput> {
  if (!isServerInputRequested(options)) return openFileInput(project, options);
  const { ServerInput } = await import('./server-input.js');
  return new ServerInput(options, project.cwd);
}
