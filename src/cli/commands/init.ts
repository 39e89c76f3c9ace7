import type { InitOptions } from '../../harness/commands/init.js';
import { printOutput } from '../output/progress.js';
import type { CliCommand } from './command.js';

const EXAMPLES = `
It asks nothing and overwrites nothing. To generate scenarios, it loads the worker options and runs the workflows in
their sandbox, with no activity and no server.

Examples:
  replay-check init
  replay-check init --github
  replay-check init --worker src/billing/worker.ts --workflows src/billing/workflows.ts`;

export const initCommand: CliCommand<InitOptions> = {
  name: 'init',
  declare(command) {
    command
      .description("find this project's workers, and write a config, worker options and scenarios")
      .option('--github', 'also write a GitHub workflow that checks each pull request')
      .option('--worker <file>', 'set up only the worker that this file creates')
      .option('--workflows <file>', "the file that exports the workflows, if init can't find it")
      .option('--no-scenarios', "generate no scenarios, and so run none of the project's code")
      .addHelpText('after', EXAMPLES);
  },
  async run(_, { github, worker, workflows, scenarios }, operation) {
    const [{ init }, { formatSetup }] = await Promise.all([
      import('../../harness/commands/init.js'),
      import('../../report/commands/setup-text.js'),
    ]);
    printOutput(formatSetup(await init({ github, worker, workflows, scenarios, ...operation })));
    return 0;
  },
};
