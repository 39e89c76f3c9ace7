import { cacheCommand } from './commands/cache.js';
import { checkCommand } from './commands/check.js';
import type { CliCommand } from './commands/command.js';
import { convertCommand } from './commands/convert.js';
import { coverageCommand } from './commands/coverage.js';
import { explainCommand } from './commands/explain.js';
import { exploreCommand } from './commands/explore.js';
import { fixCommand } from './commands/fix.js';
import { initCommand } from './commands/init.js';
import { mergeCommand } from './commands/merge.js';
import { patchesCommand } from './commands/patches.js';
import { pullCommand } from './commands/pull.js';
import { recordCommand } from './commands/record.js';
import { rehearseCommand } from './commands/rehearse.js';
import { retireCommand } from './commands/retire.js';
import { workerCommand } from './commands/worker.js';

/** Every command, in the order of `--help`. */
export const COMMANDS: readonly CliCommand[] = [
  checkCommand,
  exploreCommand,
  fixCommand,
  explainCommand,
  convertCommand,
  recordCommand,
  retireCommand,
  rehearseCommand,
  patchesCommand,
  coverageCommand,
  pullCommand,
  workerCommand,
  mergeCommand,
  initCommand,
  cacheCommand,
];
