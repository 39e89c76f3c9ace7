import type { RetireReport } from '../../core/golden/report.js';
import { collectValues, declareProjectFlags, type ProjectFlags, toProjectOptions } from '../options/flags.js';
import { parseDuration } from '../options/input-flags.js';
import { declareReporterFlag, type OutputTable, openOutputs, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface RetireFlags extends ProjectFlags, ReporterFlags {
  readonly olderThan?: number;
  readonly patch?: string;
  readonly marker?: string;
  readonly yes?: boolean;
}

const OUTPUTS: OutputTable<RetireReport> = {
  terminal: async () => (await import('../../report/commands/record-text.js')).renderRetireReport,
  json: async () => (await import('../../report/reporters/json.js')).renderJson,
};

const EXAMPLES = `
A golden must meet every condition that is given. Without --yes, the goldens are only listed.

Examples:
  replay-check retire --patch fraud-check
  replay-check retire --build main --older-than 90d --yes`;

export const retireCommand: CliCommand<RetireFlags> = {
  name: 'retire',
  declare(command) {
    declareProjectFlags(command.description('delete the golden histories that represent no existing run'))
      .option('--build <name>', 'those that this build executed; repeats', collectValues)
      .option('--older-than <age>', 'those recorded longer ago than this, such as 90d', parseDuration)
      .option('--patch <id>', 'those in which patched() returned false for this id')
      .option('--marker <id>', "those that have this patch's marker, unless it is a deprecated one")
      .option('--yes', 'delete them: no such run is left, open or within retention')
      .addHelpText('after', EXAMPLES);
    declareReporterFlag(command, OUTPUTS);
  },
  async run(_, flags, operation) {
    const { olderThan, patch, marker, yes } = flags;
    const write = openOutputs(flags, OUTPUTS);
    const { retire } = await import('../../index.js');
    await write(
      await retire({ ...toProjectOptions(flags), ...operation, olderThanMs: olderThan, patch, marker, confirmed: yes }),
    );
    return 0;
  },
};
