import { type CheckOptions, check } from '../../index.js';
import {
  declareBuildFlags,
  declareProjectFlags,
  type ProjectFlags,
  parsePositiveInteger,
  toProjectOptions,
} from '../options/flags.js';
import { declareFleetFlags, type FleetFlags, toFleetOptions } from '../options/fleet-flags.js';
import { declareInputFlags, getInputOptions, type InputFlags, parseDuration } from '../options/input-flags.js';
import { declareReporterFlag, getReportFiles, openReporters, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface CheckFlags
  extends ProjectFlags,
    ReporterFlags,
    InputFlags,
    FleetFlags,
    Pick<CheckOptions, 'strict' | 'explore' | 'continue' | 'concurrency' | 'showPayloads' | 'allowEmpty'> {
  readonly watch?: boolean;
  readonly bail?: number | true;
  readonly fleetWait?: number;
  readonly batchSize?: number;
}

const EXAMPLES = `
Examples:
  replay-check histories --workflows src/workflows.ts
  replay-check --against git:origin/main --reporter terminal --reporter junit=replay.xml
  replay-check --package @temporalio/worker@1.28.0 --against .
  replay-check --profile prod --sample 1000
  temporal workflow show -w order-17 -o json | replay-check - --workflows src/workflows.ts

Exit codes: 0 nothing breaks, 1 a run would break, 2 the check could not be made.`;

export const checkCommand: CliCommand<CheckFlags> = {
  name: 'check',
  declare(command) {
    command
      .description('replay histories on builds (the default command)')
      .argument('[paths...]', 'files, directories or globs; - for stdin');
    declareBuildFlags(declareProjectFlags(command), { againstRepeats: true });
    declareReporterFlag(command)
      .option('--strict', 'fail on "changed" too')
      .option('--bail [n]', 'stop after the first failure, or after n', (value) => parsePositiveInteger(value))
      .option('--no-explore', 'with a baseline, generate no runs')
      .option('--no-continue', 'do not continue open runs')
      .option('--watch', 'check again on each save, last failures first')
      .option('--concurrency <n>', 'replay processes (default: one per core)', parsePositiveInteger)
      .option('--show-payloads', 'show values that came from a server or through a codec')
      .option('--allow-empty', 'exit 0 when there is nothing to check')
      .addHelpText('after', EXAMPLES);
    declareFleetFlags(declareInputFlags(command))
      .option('--fleet-wait <duration>', 'how long to wait for a worker (default: 5m)', parseDuration)
      .option('--batch-size <n>', 'runs that a worker takes at a time (default: 50)', parsePositiveInteger);
  },
  async run(paths, flags, operation) {
    const { strict, concurrency, showPayloads, allowEmpty, bail, fleetWait, batchSize } = flags;
    const write = openReporters(flags);
    const options: CheckOptions = {
      ...toProjectOptions(flags),
      ...getInputOptions(paths, flags),
      strict,
      explore: flags.explore,
      continue: flags.continue,
      concurrency,
      showPayloads,
      allowEmpty,
      bail: bail === true ? 1 : bail,
      fleet: flags.fleet === undefined ? undefined : { ...toFleetOptions(flags), wait: fleetWait, batchSize },
    };
    if (flags.watch) {
      const { watchAndReport } = await import('./watch.js');
      return watchAndReport(
        { ...operation, command: { name: 'check', options }, outputs: getReportFiles(flags) },
        write,
      );
    }
    const report = await check({ ...options, ...operation });
    await write(report);
    return report.exit;
  },
};
