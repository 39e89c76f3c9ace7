import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { ReplayCheckError } from '../core/error.js';
import { EventStream } from '../harness/events.js';
import { escapeText } from '../report/format/text.js';
import { COMMANDS } from './commands.js';
import { rejectRepeatedFlags } from './options/flags.js';
import { flushOutput, reserveStdout, showProgress } from './output/progress.js';
import { trackReportFiles } from './output/report-files.js';

const SIGNAL_EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;
const SHUTDOWN_TIMEOUT_MS = 5000;

/** Runs the CLI, and returns its exit code. */
export async function main(argv: readonly string[]): Promise<number> {
  const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const program = new Command('replay-check').description(description).version(version).exitOverride();
  // The value of a mistyped flag may be a credential.
  program.configureOutput({
    outputError: (text, write) => write(text.replace(/(unknown option '[^=']*)=.*'/s, "$1'")),
  });
  program.showHelpAfterError('Run it with --help to see the flags.');

  const interruption = new AbortController();
  for (const [name, code] of Object.entries(SIGNAL_EXIT_CODES)) {
    process.on(name, () => {
      interruption.abort(code);
      // Child processes exit with this one.
      setTimeout(() => process.exit(code), SHUTDOWN_TIMEOUT_MS).unref();
    });
  }
  for (const stream of [process.stdout, process.stderr]) stream.on('error', onOutputError);

  let exitCode = 0;
  for (const { name, declare, run } of COMMANDS) {
    const command = program.command(name, { isDefault: name === 'check' });
    declare(command);
    rejectRepeatedFlags(command);
    command.action(async () => {
      reserveStdout();
      const events = new EventStream();
      const stopProgress = showProgress(events);
      try {
        exitCode = await run(command.args, command.opts() as never, { signal: interruption.signal, events });
      } finally {
        stopProgress();
      }
    });
  }

  const removeStaleReports = trackReportFiles(argv);
  try {
    await program.parseAsync(argv, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    removeStaleReports();
    if (interruption.signal.aborted) return interruption.signal.reason;
    if (error instanceof CommanderError) return 2;
    process.stderr.write(`${escapeText(formatError(error))}\n`);
    return 2;
  } finally {
    // A config or a scenario may have left a timer or a connection open.
    void flushOutput().then(() => setTimeout(() => process.exit(), 100).unref());
  }
}

/** A reader that closes the pipe (`| head`) is not an error. Any other loss of output is. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code === 'EPIPE') return;
  process.once('exit', () => {
    process.exitCode = 2;
    process.stderr.write(`error: the output could not be written: ${error.message}\n`);
  });
}

function formatError(error: unknown): string {
  if (error instanceof ReplayCheckError)
    return [`error: ${error.message}`, error.next, `code: ${error.code}`].filter(Boolean).join('\n');
  // System call errors (a full disk, a read-only directory) name their cause and their path.
  if (error instanceof Error && 'syscall' in error) return `error: ${error.message}`;
  return `replay-check failed unexpectedly. Please report this:\n${error instanceof Error ? error.stack : error}`;
}
