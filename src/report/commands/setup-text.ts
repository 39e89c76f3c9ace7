import type { OmittedOption, Setup, WorkerSetup } from '../../core/setup.js';
import { truncateText } from '../../core/text.js';
import { formatTable, indentText } from '../format/layout.js';
import { escapeLine } from '../format/text.js';

const MAX_OPTION_LENGTH = 40;

/** What `init` found and wrote. The last line is the command to run next. */
export function formatSetup({ workers, skipped, written, kept, next }: Setup): string {
  const manualSteps = [
    ...workers.flatMap((worker) => listManualSteps(worker, workers.length > 1)),
    ...skipped.flatMap(({ call, reason, hasWorkflows }) =>
      hasWorkflows ? `The worker at ${call} is not checked: ${reason}.` : [],
    ),
  ];
  const sections = [
    ...workers.map((worker) => formatWorker(worker, workers.length > 1)),
    skipped
      .flatMap(({ call, reason, hasWorkflows }) =>
        hasWorkflows ? [] : escapeLine(`Skipped the worker at ${call}: ${reason}.`),
      )
      .join('\n'),
    [...written.map((file) => `Wrote ${file}`), ...kept.map((file) => `Kept ${file}, which already existed`)]
      .map(escapeLine)
      .join('\n'),
    manualSteps.map((step) => escapeLine(`! ${step}`)).join('\n'),
    `${manualSteps.length > 0 ? 'Then' : 'Next,'} record golden histories, to commit and to check each change against:\n${indentText(next.map(escapeLine).join('\n'))}`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function formatWorker(worker: WorkerSetup, showsName: boolean): string {
  const { name, call, code, taskQueues, scenarioTypes, copiedOptions, omittedOptions, variables } = worker;
  const rows = [
    ['workflows', code],
    ['task queues', taskQueues.join(', ')],
    [
      'scenarios',
      [...Map.groupBy(scenarioTypes, String)].map(([type, { length }]) => `${type} (${length})`).join(', '),
    ],
    ['copied', copiedOptions.join(', ')],
    ['environment', variables.join(', ')],
    ...Map.groupBy(omittedOptions, ({ reason }) => reason)
      .entries()
      .map(([reason, options]) => ['omitted', `${formatOptionNames(options)}: ${reason}`]),
  ].filter((row): row is string[] => Boolean(row[1]));
  const heading = call
    ? `The worker ${showsName ? `${name} ` : ''}at ${call}`
    : 'No Worker.create with workflows was found.';
  return `${escapeLine(heading)}\n${indentText(formatTable(rows).join('\n'))}`;
}

function listManualSteps(worker: WorkerSetup, showsName: boolean): string[] {
  const { name, call, config, workerOptions, scenarioTypes, uncoveredTypes, scenarioProblem, omittedOptions } = worker;
  const subject = uncoveredTypes.join(', ') || (showsName ? name : 'your workflows');
  const reason = scenarioProblem ?? (uncoveredTypes.length > 0 && 'No generated run can be repeated by a scenario.');
  const required = omittedOptions.filter(({ isRequired }) => isRequired);
  return [
    ...(required.length > 0
      ? [`Add ${formatOptionNames(required)} to ${workerOptions}, which throws until you do.`]
      : []),
    ...(call ? [] : [`If your worker has plugins, a data converter or interceptors, add them to ${workerOptions}.`]),
    ...(reason || scenarioTypes.length === 0
      ? [`Add scenarios for ${subject} to ${config}.${reason ? ` ${reason.replace(/\s+/g, ' ')}` : ''}`]
      : []),
  ];
}

function formatOptionNames(options: readonly OmittedOption[]): string {
  return options.map(({ option }) => truncateText(option, MAX_OPTION_LENGTH)).join(', ');
}
