import { InvalidArgumentError } from 'commander';
import type { KeepFilter } from '../../core/rehearsal/trial.js';
import type { RehearseOptions } from '../../harness/commands/rehearse.js';
import { declareReporterFlag, openReporters } from '../output/reporting.js';
import type { CliCommand } from './command.js';
import { declareScenarioFlags, type ScenarioFlags, toScenarioOptions } from './record.js';

type RehearseFlags = ScenarioFlags &
  Pick<RehearseOptions, 'from' | 'to' | 'declining' | 'requirePlainRollback' | 'keep' | 'keepIn'>;

function collectKeepFilter(value: string, previous: RehearseFlags['keep'] = []): KeepFilter[] {
  const [direction, scenario, hold, ...extraParts] = value.split(':').map((part) => (part === '*' ? '' : part));
  if (extraParts.length > 0) throw new InvalidArgumentError('Write it as DIRECTION[:SCENARIO[:HOLD]].');
  const filter = { direction: direction as KeepFilter['direction'], scenario, hold };
  return [...(typeof previous === 'boolean' ? [{}] : previous), filter];
}

const EXAMPLES = `
A direction is upgrade, rollback, decline, roll-forward, or new-run for a new run on the declining build.
A part of --keep that is empty or * matches all.

Examples:
  replay-check rehearse --from git:origin/main
  replay-check rehearse --from main --to gated --require-plain-rollback
  replay-check rehearse --from main --to gated --keep upgrade::paying --keep new-run:approved

Exit codes: 0 the upgrade, a rollback and rolling forward all work, 1 one of them breaks runs, 2 there is no verdict.`;

export const rehearseCommand: CliCommand<RehearseFlags> = {
  name: 'rehearse',
  declare(command) {
    command
      .description('upgrade and roll back live runs on a private dev server')
      .option('--from <build>', "the deployed BUILD, DIRECTORY or git:REF (default: the config's baseline)")
      .option('--to <build>', 'the build to release (default: the only other build)')
      .option('--declining <build>', 'a configured build to roll back to (default: --to, declining its new patches)');
    declareReporterFlag(declareScenarioFlags(command))
      .option('--require-plain-rollback', 'fail unless a plain rollback works')
      .option('--strict', 'fail also if a run executes a mix of old and new behaviour')
      .option('--keep [direction:scenario:hold]', 'keep the histories, or those that match; repeats', collectKeepFilter)
      .option('--keep-in <directory>', 'where to keep them (default: beside the goldens)')
      .addHelpText('after', EXAMPLES);
  },
  async run(_, flags, operation) {
    const { from, to, declining, requirePlainRollback, keep, keepIn } = flags;
    const write = openReporters(flags);
    const { rehearse } = await import('../../index.js');
    const report = await rehearse({
      ...toScenarioOptions(flags),
      ...operation,
      ...{ from, to, declining, requirePlainRollback, keep, keepIn },
    });
    await write(report);
    return report.exit;
  },
};
