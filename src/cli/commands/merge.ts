import { declareReporterFlag, openReporters, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface MergeFlags extends ReporterFlags {
  readonly allowEmpty?: boolean;
}

const EXAMPLES = `
Examples:
  replay-check --shard 1/2 --reporter json=shards/1.json
  replay-check --shard 2/2 --reporter json=shards/2.json
  replay-check merge shards --reporter terminal --reporter junit=replay.xml

Exit codes: as for check. A shard that is missing, duplicated or of another check gives 2.`;

export const mergeCommand: CliCommand<MergeFlags> = {
  name: 'merge',
  declare(command) {
    command
      .description('join the JSON reports of shards into one report')
      .argument('<reports...>', 'files, directories or globs');
    declareReporterFlag(command)
      .option('--allow-empty', 'exit 0 when no shard had anything to check')
      .addHelpText('after', EXAMPLES);
  },
  async run(paths, flags) {
    const write = openReporters(flags);
    const { merge } = await import('../../harness/commands/merge.js');
    const report = await merge({ paths, allowEmpty: flags.allowEmpty });
    await write(report);
    return report.exit;
  },
};
