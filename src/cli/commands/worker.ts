import { formatNumber } from '../../report/format/text.js';
import {
  declareBuildFlags,
  declareProjectFlags,
  type ProjectFlags,
  parsePositiveInteger,
  toProjectOptions,
} from '../options/flags.js';
import { declareFleetFlags, type FleetFlags, toFleetOptions } from '../options/fleet-flags.js';
import {
  type ConnectionFlags,
  declareConnectionFlags,
  getConnectionOptions,
  parseDuration,
} from '../options/input-flags.js';
import { printOutput } from '../output/progress.js';
import type { CliCommand } from './command.js';

interface WorkerFlags extends ProjectFlags, ConnectionFlags, FleetFlags {
  readonly concurrency?: number;
  readonly continue?: boolean;
  readonly idleTimeout?: number;
}

const EXAMPLES = `
Give it the build flags and the namespace of the check. A check refuses a worker whose builds differ.

Example:
  replay-check worker --fleet replay-check --namespace orders   # on each machine
  replay-check --fleet replay-check --namespace orders          # once`;

export const workerCommand: CliCommand<WorkerFlags> = {
  name: 'worker',
  declare(command) {
    command.description('replay runs for checks that are spread over machines');
    declareBuildFlags(declareProjectFlags(command), { againstRepeats: true })
      .option('--concurrency <n>', 'replay processes (default: one per core)', parsePositiveInteger)
      .option('--no-continue', 'do not continue open runs, as in the check')
      .option('--idle-timeout <duration>', 'exit after this long without work (default: never)', parseDuration)
      .addHelpText('after', EXAMPLES);
    declareConnectionFlags(declareFleetFlags(command, { required: true }));
  },
  async run(_, flags, operation) {
    const { runFleetWorker } = await import('../../harness/fleet/worker.js');
    const runs = await runFleetWorker({
      ...toProjectOptions(flags),
      ...getConnectionOptions(flags),
      ...operation,
      fleet: toFleetOptions(flags),
      concurrency: flags.concurrency,
      continue: flags.continue,
      idleTimeout: flags.idleTimeout,
    });
    printOutput(`Stopped after the idle timeout. Runs replayed: ${formatNumber(runs)}.`);
    return 0;
  },
};
