import type { Ledger } from '../../core/patches/ledger.js';
import type { PatchesOptions } from '../../harness/commands/patches.js';
import {
  declareBuildFlags,
  declareProjectFlags,
  type ProjectFlags,
  parsePositiveInteger,
  toProjectOptions,
} from '../options/flags.js';
import { declareInputFlags, getInputOptions, type InputFlags } from '../options/input-flags.js';
import { declareReporterFlag, type OutputTable, openOutputs, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface PatchesFlags
  extends ProjectFlags,
    ReporterFlags,
    InputFlags,
    Pick<PatchesOptions, 'write' | 'concurrency' | 'allowEmpty'> {}

const OUTPUTS: OutputTable<Ledger> = {
  terminal: async () => (await import('../../report/commands/patches-text.js')).renderPatchesText,
  json: async () => (await import('../../report/reporters/json.js')).renderJson,
};

const EXAMPLES = `
From a server, closed runs are always included: queries replay them. So are the project's goldens.

Examples:
  replay-check patches histories --workflows src/workflows.ts
  replay-check patches --task-queue orders --against git:origin/main --write

Exit codes: 0 done, 1 a call must be restored, 2 the ledger is incomplete.`;

export const patchesCommand: CliCommand<PatchesFlags> = {
  name: 'patches',
  declare(command) {
    command
      .description('list the patches, and which can be deprecated or removed')
      .argument('[paths...]', 'files, directories or globs; - for stdin');
    declareBuildFlags(declareProjectFlags(command));
    declareReporterFlag(command, OUTPUTS)
      .option('--write', 'take each proven step in the source files')
      .option('--concurrency <n>', 'replay processes (default: one per core)', parsePositiveInteger)
      .option('--allow-empty', 'exit 0 when there is no history')
      .addHelpText('after', EXAMPLES);
    declareInputFlags(command);
  },
  async run(paths, flags, operation) {
    const { write, concurrency, allowEmpty } = flags;
    const writeOutputs = openOutputs(flags, OUTPUTS);
    const { patches } = await import('../../index.js');
    const ledger = await patches({
      ...toProjectOptions(flags),
      ...getInputOptions(paths, flags),
      ...operation,
      write,
      concurrency,
      allowEmpty,
    });
    await writeOutputs(ledger);
    return ledger.exit;
  },
};
