import type { Command } from 'commander';
import type { ExitCode } from '../../core/status.js';
import type { OperationOptions } from '../../harness/events.js';

/**
 * One command of the CLI. `declare` must stay cheap, since `--help` runs them all: import the harness inside `run`.
 * `run` gets a signal that aborts on Ctrl-C, and the stream that the progress display listens to.
 */
export interface CliCommand<Flags = never> {
  readonly name: string;
  declare(command: Command): void;
  run(args: readonly string[], flags: Flags, operation: OperationOptions): Promise<ExitCode>;
}
