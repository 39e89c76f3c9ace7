import type { FixReport } from '../../core/fix/fix-report.js';
import type { FixOptions } from '../../harness/commands/fix.js';
import { declareProjectFlags, type ProjectFlags, parsePositiveInteger, toProjectOptions } from '../options/flags.js';
import { declareInputFlags, getInputOptions, type InputFlags } from '../options/input-flags.js';
import { declareReporterFlag, type OutputTable, openOutputs, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface FixFlags
  extends ProjectFlags,
    ReporterFlags,
    InputFlags,
    Pick<FixOptions, 'write' | 'runs' | 'concurrency' | 'allowEmpty'> {}

const OUTPUTS: OutputTable<FixReport> = {
  terminal: async () => (await import('../../report/commands/fix-text.js')).renderFixText,
  json: async () => (await import('../../report/reporters/json.js')).renderJson,
};

const EXAMPLES = `
Examples:
  replay-check fix --against git:origin/main
  replay-check fix histories --against git:origin/main --write

Exit codes: 0 nothing is left to fix, 1 a workflow type still breaks or the diff was not written, 2 it could not run.`;

export const fixCommand: CliCommand<FixFlags> = {
  name: 'fix',
  declare(command) {
    command
      .description('write and verify the patch gates that let runs of the baseline survive the change')
      .argument('[paths...]', 'histories that must also replay: files, directories or globs; - for stdin');
    declareProjectFlags(command)
      .option('--against <baseline>', 'take the old code from a DIRECTORY, git:REF or configured BUILD')
      .option('--build <name>', 'edit this configured build (default: the first)', (name) => [name])
      .option('--write', 'apply the diff to the source files')
      .option(
        '--runs <n>',
        'the most runs to generate for one workflow type in each exploration',
        parsePositiveInteger,
      );
    declareReporterFlag(command, OUTPUTS)
      .option('--concurrency <n>', 'replay processes (default: one per core)', parsePositiveInteger)
      .option('--allow-empty', 'paths with no history are not an error')
      .addHelpText('after', EXAMPLES);
    declareInputFlags(command);
  },
  async run(paths, flags, operation) {
    const { write, runs, concurrency, allowEmpty } = flags;
    const writeOutputs = openOutputs(flags, OUTPUTS);
    const { fix } = await import('../../harness/commands/fix.js');
    const report = await fix({
      ...toProjectOptions(flags),
      ...getInputOptions(paths, flags),
      ...operation,
      write,
      runs,
      concurrency,
      allowEmpty,
    });
    await writeOutputs(report);
    return report.exit;
  },
};
