import type { Command } from 'commander';
import type { RecordReport } from '../../core/golden/report.js';
import type { RecordOptions } from '../../harness/commands/record.js';
import {
  collectValues,
  declareProjectFlags,
  type ProjectFlags,
  parsePositiveInteger,
  toProjectOptions,
} from '../options/flags.js';
import { declareReporterFlag, type OutputTable, openOutputs, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

export interface ScenarioFlags
  extends ProjectFlags,
    ReporterFlags,
    Pick<RecordOptions, 'concurrency' | 'showPayloads' | 'strict'> {
  readonly scenario?: readonly string[];
}

/** The flags of the commands that run scenarios. */
export function declareScenarioFlags(command: Command): Command {
  return declareProjectFlags(command)
    .option('--scenario <name>', 'run only this scenario; repeats', collectValues)
    .option('--concurrency <n>', 'concurrent runs (default: two per core, at most 8)', parsePositiveInteger)
    .option('--show-payloads', 'show values that came through a codec');
}

export function toScenarioOptions(flags: ScenarioFlags): RecordOptions {
  const { scenario, concurrency, showPayloads, strict } = flags;
  return { ...toProjectOptions(flags), scenarios: scenario, concurrency, showPayloads, strict };
}

const OUTPUTS: OutputTable<RecordReport> = {
  terminal: async () => (await import('../../report/commands/record-text.js')).renderRecordReport,
  json: async () => (await import('../../report/reporters/json.js')).renderJson,
};

const EXAMPLES = `
Examples:
  replay-check record
  replay-check record --build main --scenario approved
  replay-check record --check

Exit codes: 0 every golden exists, 1 a recording does not replay or --check finds one missing, 2 a scenario did not finish.`;

export const recordCommand: CliCommand<ScenarioFlags & Pick<RecordOptions, 'check'>> = {
  name: 'record',
  declare(command) {
    declareScenarioFlags(command.description('run the scenarios on a private dev server, and save their histories'))
      .option('--build <name>', 'record on this configured build; repeats', collectValues)
      .option('--check', 'write nothing, and fail if a golden is missing or out of date')
      .option('--strict', 'reject a recording whose replay is "changed" too')
      .addHelpText('after', EXAMPLES);
    declareReporterFlag(command, OUTPUTS);
  },
  async run(_, flags, operation) {
    const write = openOutputs(flags, OUTPUTS);
    const { record } = await import('../../index.js');
    const report = await record({ ...toScenarioOptions(flags), ...operation, check: flags.check });
    await write(report);
    return report.exit;
  },
};
