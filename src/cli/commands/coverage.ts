import { InvalidArgumentError } from 'commander';
import type { Coverage } from '../../core/coverage/coverage.js';
import type { CoverageOptions } from '../../harness/commands/coverage.js';
import { declareProjectFlags, type ProjectFlags, parsePositiveInteger, toProjectOptions } from '../options/flags.js';
import { declareInputFlags, getInputOptions, type InputFlags } from '../options/input-flags.js';
import { declareReporterFlag, type OutputTable, openOutputs, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface CoverageFlags
  extends ProjectFlags,
    ReporterFlags,
    InputFlags,
    Pick<CoverageOptions, 'threshold' | 'concurrency' | 'allowEmpty'> {}

const OUTPUTS: OutputTable<Coverage> = {
  terminal: async () => (await import('../../report/commands/coverage-text.js')).renderCoverageText,
  json: async () => (await import('../../report/reporters/json.js')).renderJson,
  lcov: async () => (await import('../../report/commands/lcov.js')).renderLcov,
};

const EXAMPLES = `
Examples:
  replay-check coverage histories --workflows src/workflows.ts
  replay-check coverage --threshold 90 --reporter terminal --reporter lcov=coverage/replay.info

Exit codes: 0 done, 1 below the threshold, 2 the report is incomplete.`;

function parsePercentage(value: string): number {
  const percent = /^\d+(\.\d+)?%?$/.test(value) ? Number.parseFloat(value) : Infinity;
  if (percent > 100) throw new InvalidArgumentError('It must be a percentage from 0 to 100.');
  return percent;
}

export const coverageCommand: CliCommand<CoverageFlags> = {
  name: 'coverage',
  declare(command) {
    command
      .description('list the workflow types, gates and lines that no history exercises')
      .argument('[paths...]', 'files, directories or globs; - for stdin');
    declareProjectFlags(command).option('--build <name>', 'this configured build (default: the first)', (name) => [
      name,
    ]);
    declareReporterFlag(command, OUTPUTS)
      .option('--threshold <percent>', 'exit 1 if line coverage is below this percentage', parsePercentage)
      .option('--concurrency <n>', 'replay processes (default: one per core)', parsePositiveInteger)
      .option('--allow-empty', 'exit 0 when there is no history')
      .addHelpText('after', EXAMPLES);
    declareInputFlags(command);
  },
  async run(paths, flags, operation) {
    const { threshold, concurrency, allowEmpty } = flags;
    const write = openOutputs(flags, OUTPUTS);
    const { coverage } = await import('../../index.js');
    const report = await coverage({
      ...toProjectOptions(flags),
      ...getInputOptions(paths, flags),
      ...operation,
      threshold,
      concurrency,
      allowEmpty,
    });
    await write(report);
    return report.exit;
  },
};
