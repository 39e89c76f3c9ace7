import path from 'node:path';
import type { PullOptions, PullReport } from '../../harness/commands/pull.js';
import { escapeLine, formatCount, formatNumber } from '../../report/format/text.js';
import { declareProjectFlags, type ProjectFlags, toProjectOptions } from '../options/flags.js';
import { declareInputFlags, getInputOptions, type InputFlags } from '../options/input-flags.js';
import { printOutput } from '../output/progress.js';
import type { CliCommand } from './command.js';

interface Flags
  extends ProjectFlags,
    InputFlags,
    Pick<PullOptions, 'out' | 'distinct' | 'scrub' | 'keepNumbers' | 'refresh' | 'allowEmpty'> {}

const MAX_FILES_SHOWN = 20;

const EXAMPLES = `
Examples:
  replay-check pull --profile prod --task-queue orders
  replay-check pull --profile prod --since 7d --distinct --scrub --out histories/production

Exit codes: 0 every run was saved, 1 some runs could not be scrubbed or read, 2 the pull did not finish.`;

export const pullCommand: CliCommand<Flags> = {
  name: 'pull',
  declare(command) {
    command
      .description('save histories from a server')
      .option('--out <dir>', 'the output directory (default: pulled-histories); git ignores unscrubbed files')
      .option('--distinct', 'keep one history for each execution path of a workflow')
      .option('--scrub', 'replace text and numbers, so that the files can be committed (default: scrubbed-histories)')
      .option('--keep-numbers', 'with --scrub, do not replace JSON numbers')
      .option('--refresh', 'rewrite saved closed runs too; open ones are always updated')
      .option('--allow-empty', 'exit 0 when no run matches');
    declareProjectFlags(command)
      .option('--build <name>', 'the configured build to scrub on', (name) => [name])
      .addHelpText('after', EXAMPLES);
    declareInputFlags(command);
  },
  async run(_, flags, operation) {
    const { out, distinct, scrub, keepNumbers, refresh, allowEmpty } = flags;
    const { pull } = await import('../../index.js');
    const report = await pull({
      ...toProjectOptions(flags),
      ...getInputOptions([], flags),
      ...operation,
      ...{ out, distinct, scrub, keepNumbers, refresh, allowEmpty },
    });
    printOutput(formatPullReport(report, flags).map(escapeLine).join('\n'));
    for (const { message, next } of report.problems)
      process.stderr.write(`error: ${escapeLine(message)}\n${next ? `${next}\n` : ''}`);
    return report.problems.length > 0 ? 2 : report.refused.length > 0 ? 1 : 0;
  },
};

function formatPullReport(report: PullReport, { scrub, keepNumbers }: Flags): string[] {
  const { folder, selection, saved, updated, outdated, present, alike, refused } = report;
  const { matching, gone, limitedBy, query } = selection;
  const directory = path.relative('.', folder) || '.';
  const keptNumbers = keepNumbers ? 'JSON numbers' : 'Numbers of up to two digits';
  return [
    ...refused.slice(0, MAX_FILES_SHOWN).map(({ history, reason }) => `Not saved: ${history}: ${reason}`),
    ...outdated.slice(0, MAX_FILES_SHOWN).map((file) => `Not updated: ${path.relative('.', file)}`),
    `Saved ${formatNumber(saved.length - updated.length)} of ${formatCount(matching, 'matching run')} in ${directory}. Query: ${query || '(all)'}`,
    updated.length > 0 && `Updated: ${formatCount(updated.length, 'run')} that had been saved while open.`,
    present > 0 && `Already saved and up to date: ${formatCount(present, 'run')}.`,
    outdated.length > 0 &&
      `Not updated: ${formatCount(outdated.length, 'run')} that this namespace does not have. Delete the files if retention has removed those runs.`,
    alike > 0 && `Skipped, with the same execution path as a saved history: ${formatCount(alike, 'run')}.`,
    refused.length > 0 && `Not saved: ${formatCount(refused.length, 'run')}.`,
    gone > 0 && `Removed by retention: ${formatCount(gone, 'run')}.`,
    limitedBy && `The ${limitedBy === 'time' ? 'time budget' : limitedBy} excluded the rest.`,
    scrub &&
      saved.length > 0 &&
      `${keptNumbers}, event times and values that appear in your code are not replaced. Review the files before you commit them.`,
  ].filter((line): line is string => Boolean(line));
}
