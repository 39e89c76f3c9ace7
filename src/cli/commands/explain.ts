import type { ExitCode } from '../../core/status.js';
import { declareBuildFlags, declareProjectFlags, type ProjectFlags, toProjectOptions } from '../options/flags.js';
import { printOutput } from '../output/progress.js';
import { getStdoutContext } from '../output/reporting.js';
import type { CliCommand } from './command.js';

interface ExplainFlags extends ProjectFlags {
  readonly alone?: boolean;
  readonly inspect?: boolean;
  readonly showPayloads?: boolean;
}

export const explainCommand: CliCommand<ExplainFlags> = {
  name: 'explain',
  declare(command) {
    command
      .description("show one history as a timeline, beside a build's steps if there is a build")
      .argument('<file>', 'a history file, or - for stdin');
    declareBuildFlags(declareProjectFlags(command))
      .option('--alone', 'show the history without replaying it')
      .option('--inspect', "wait for a debugger on port 9229, and show the build's output")
      .option('--show-payloads', 'show payload values that a codec decoded');
  },
  async run([file = ''], flags, operation) {
    const [{ explain }, { formatExplanation }] = await Promise.all([
      import('../../index.js'),
      import('../../report/commands/explanation-text.js'),
    ]);
    const { alone, inspect, showPayloads } = flags;
    const explanations = await explain(file, {
      ...toProjectOptions(flags),
      ...operation,
      alone,
      inspect,
      showPayloads,
    });
    printOutput(explanations.map((explained) => formatExplanation(explained, getStdoutContext())).join('\n'));
    return Math.max(...explanations.map(({ exit }) => exit)) as ExitCode;
  },
};
