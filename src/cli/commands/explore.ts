import { InvalidArgumentError } from 'commander';
import { type ExploreOptions, explore } from '../../index.js';
import {
  collectValues,
  declareBuildFlags,
  declareProjectFlags,
  type ProjectFlags,
  parsePositiveInteger,
  parseShard,
  toProjectOptions,
} from '../options/flags.js';
import { parseDuration } from '../options/input-flags.js';
import { declareReporterFlag, getReportFiles, openReporters, type ReporterFlags } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface ExploreFlags
  extends ProjectFlags,
    ReporterFlags,
    Pick<ExploreOptions, 'seed' | 'runs' | 'shard' | 'strict' | 'concurrency'> {
  readonly out?: string;
  readonly timeBudget?: number;
  readonly workflowType?: readonly string[];
  readonly continue?: boolean;
  readonly watch?: boolean;
}

const EXAMPLES = `
Examples:
  replay-check explore --against git:origin/main --out counterexamples
  replay-check explore --against git:v1.4.0 --against git:v1.3.0 --workflow-type placeOrder --runs 20000
  replay-check explore`;

function parseSeed(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError('Expected a non-negative integer.');
  return Number(value);
}

export const exploreCommand: CliCommand<ExploreFlags> = {
  name: 'explore',
  declare(command) {
    command
      .description('generate the runs that a change breaks; with no baseline, check a build against itself')
      .argument('[paths...]', 'histories to start the search from');
    declareBuildFlags(declareProjectFlags(command), { againstRepeats: true });
    declareReporterFlag(command)
      .option('--out <directory>', 'save each counterexample as a history')
      .option('--seed <n>', 'the seed of the search (default: 1)', parseSeed)
      .option('--runs <n>', 'the most runs to generate for one workflow type (default: 2000)', parsePositiveInteger)
      .option('--time-budget <duration>', 'stop the search after this time', parseDuration)
      .option('--workflow-type <type>', 'explore only this type (repeats)', collectValues)
      .option('--no-continue', 'do not continue generated runs on the new build')
      .option('--strict', 'fail on "changed", on an unexplored type and on a changed line that no run executed')
      .option('--watch', 'explore again on each save')
      .option('--shard <i/n>', 'explore one of n disjoint sets of workflow types', parseShard)
      .option('--concurrency <n>', 'processes (default: one per core)', parsePositiveInteger)
      .addHelpText('after', EXAMPLES);
  },
  async run(paths, flags, operation) {
    const { seed, runs, shard, strict, concurrency } = flags;
    const write = openReporters(flags);
    const options: ExploreOptions = {
      ...toProjectOptions(flags),
      ...{ paths, seed, runs, shard, strict, concurrency },
      outputDirectory: flags.out,
      timeBudgetMs: flags.timeBudget,
      workflowTypes: flags.workflowType,
      continuation: flags.continue,
    };
    if (flags.watch) {
      const { watchAndReport } = await import('./watch.js');
      const outputs = [...getReportFiles(flags), ...(flags.out ? [flags.out] : [])];
      return watchAndReport({ ...operation, command: { name: 'explore', options }, outputs }, write);
    }
    const report = await explore({ ...options, ...operation });
    await write(report);
    return report.exit;
  },
};
