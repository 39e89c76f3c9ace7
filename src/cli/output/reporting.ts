import fs from 'node:fs';
import path from 'node:path';
import type { Command } from 'commander';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { escapeLine } from '../../report/format/text.js';
import {
  type AnyReport,
  createUnknownReporterError,
  REPORTERS,
  type ReportContext,
  type ReporterOutput,
} from '../../report/reporters/reporters.js';
import { collectValues } from '../options/flags.js';
import { printOutput } from './progress.js';
import { assertWritable, getRepositoryRelativePath, isHistoryFile, isStream, writeReportFile } from './report-files.js';

export interface ReporterFlags {
  readonly reporter?: readonly string[];
  /** Paths in a report are relative to its directory. */
  readonly config?: string;
}

/** Reporters by name, each loaded when it is used. `terminal` is the default. */
export type OutputTable<Data> = Readonly<
  Record<string, () => Promise<(data: Data, context: ReportContext) => ReporterOutput>>
>;

interface ReporterTarget {
  readonly name: string;
  readonly file: string | undefined;
}

/** These write lines of a log. Every other reporter writes a document, which must have stdout to itself. */
const LOG_REPORTERS = new Set(['terminal', 'github']);

export function declareReporterFlag(command: Command, table: OutputTable<never> = REPORTERS): Command {
  return command.option(
    '--reporter <name[=file]>',
    `${Object.keys(table).join(', ')}; repeats (default: terminal${'github' in table ? ', and github in GitHub Actions' : ''})`,
    collectValues,
  );
}

/** `openOutputs` for the reports of `check` and `rehearse`. */
export function openReporters(flags: ReporterFlags): (report: AnyReport) => Promise<void> {
  return openOutputs(flags, REPORTERS);
}

/** Checks the reporter flags before any work is done, and returns the function that writes every output. */
export function openOutputs<Data>(
  { reporter, config }: ReporterFlags,
  table: OutputTable<Data>,
): (data: Data) => Promise<void> {
  const inActions = process.env.GITHUB_ACTIONS === 'true' && 'github' in table;
  const outputs = [...new Set(reporter ?? (inActions ? ['terminal', 'github'] : ['terminal']))].map((value) =>
    parseReporterFlag(value, Object.keys(table)),
  );
  const documents = outputs.filter(({ name, file }) => !file && !LOG_REPORTERS.has(name)).map(({ name }) => name);
  if (documents.length > 1) {
    throw new ReplayCheckError('bad-flag', `The reporters ${documents.join(' and ')} would share stdout.`, {
      next: `Give one a file: --reporter ${documents[1]}=FILE.`,
    });
  }
  validateOutputFiles(outputs);

  const write = async ({ name, file }: ReporterTarget, data: Data): Promise<void> => {
    const render = await (table[name] as OutputTable<Data>[string])();
    const usesStderr = documents.length > 0 && LOG_REPORTERS.has(name);
    const rendered = render(data, {
      ...(file ? { color: false, columns: 120 } : getStreamContext(usesStderr ? process.stderr : process.stdout)),
      projectDirectory: getRepositoryRelativePath(path.dirname(config ?? '.')),
    });
    if (typeof rendered !== 'string') addJobSummary(rendered.jobSummary);
    const text = typeof rendered === 'string' ? rendered : rendered.text;
    if (file) await writeReportFile(file, text);
    else if (usesStderr) process.stderr.write(`${process.stderr.isTTY ? '\n' : ''}${text}`);
    else if (text) printOutput(text);
  };
  return async (data) => {
    const failures: string[] = [];
    for (const output of outputs) {
      await write(output, data).catch((error) => failures.push(formatWriteError(output, getErrorMessage(error))));
    }
    if (failures.length > 0) throw new ReplayCheckError('report-not-written', failures.join('\n'));
  };
}

/** The files that the reporter flags name. */
export function getReportFiles({ reporter = [] }: ReporterFlags): string[] {
  return reporter.flatMap((value) => parseReporterFlag(value, Object.keys(REPORTERS)).file ?? []);
}

export function getStdoutContext(): ReportContext {
  return getStreamContext(process.stdout);
}

function getStreamContext(stream: NodeJS.WriteStream): ReportContext {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  const color = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : Boolean(stream.isTTY && stream.hasColors()));
  return { color, columns: stream.columns || 120 };
}

function parseReporterFlag(value: string, names: readonly string[]): ReporterTarget {
  const [, name = '', file] = /^([^=]*)(?:=(.*))?$/s.exec(value) ?? [];
  if (!names.includes(name)) throw createUnknownReporterError(name, names);
  if (file === '') {
    throw new ReplayCheckError('bad-flag', `--reporter ${value} names no file.`, {
      next: `Write ${name}=FILE, or ${name} alone for stdout.`,
    });
  }
  return { name, file: file === '-' || file === '/dev/stdout' ? undefined : file };
}

function validateOutputFiles(outputs: readonly ReporterTarget[]): void {
  const reporterByFile = new Map<string, string>();
  for (const output of outputs) {
    if (!output.file) continue;
    const file = path.resolve(output.file);
    try {
      if (isStream(file)) continue;
      if (reporterByFile.has(file)) throw new Error(`the ${reporterByFile.get(file)} report goes there`);
      assertWritable(output.file);
      if (isHistoryFile(file)) throw new Error('that file is a history');
    } catch (error) {
      throw new ReplayCheckError('bad-flag', formatWriteError(output, getErrorMessage(error)), {
        next: 'Name another file.',
      });
    }
    reporterByFile.set(file, output.name);
  }
}

function formatWriteError({ name, file }: ReporterTarget, reason: string): string {
  return `The ${name} report can't be written${file ? ` to ${file}` : ''}: ${reason}.`;
}

/** The variable can outlive its file, as in a container. That is no reason to fail a check that passes. */
function addJobSummary(summary: string): void {
  const { GITHUB_STEP_SUMMARY } = process.env;
  try {
    if (GITHUB_STEP_SUMMARY) fs.appendFileSync(GITHUB_STEP_SUMMARY, `\n${summary}`);
  } catch (error) {
    process.stderr.write(`warning: The job summary can't be written: ${escapeLine(getErrorMessage(error))}.\n`);
  }
}
