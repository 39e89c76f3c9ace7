import path from 'node:path';
import { type Problem, ReplayCheckError, toProblem } from '../../core/error.js';
import type { History } from '../../core/history/history.js';
import { type ReadHistory, readHistories } from '../../index.js';
import { escapeLine } from '../../report/format/text.js';
import { printOutput } from '../output/progress.js';
import type { CliCommand } from './command.js';

const EXAMPLES = `
Examples:
  replay-check convert download.json > order.json
  replay-check convert cloud-export.bin --out histories`;

export const convertCommand: CliCommand<{ out?: string }> = {
  name: 'convert',

  declare(command) {
    command
      .description('convert histories in any supported format to standard Temporal JSON')
      .argument('<file...>', 'a history file, a directory, a glob, or - for stdin')
      .option('--out <dir>', 'write one file for each history here; without it, the one history goes to stdout')
      .addHelpText('after', EXAMPLES);
  },

  async run(paths, { out }, { signal }) {
    const { serializeHistoryJson } = await import('../../harness/history/to-json.js');
    const { hasUnknownProtobufFields } = await import('../../harness/history/unknown-fields.js');
    const { getHistoryFileName, writeNewFile } = await import('../../harness/history/write.js');

    const saveHistory = (name: string, history: History): Problem | undefined => {
      try {
        const text = serializeHistoryJson(history.events, history);
        if (out === undefined) printOutput(text);
        else {
          const file = path.join(out, getHistoryFileName(history));
          writeNewFile(file, text);
          printOutput(escapeLine(file));
        }
      } catch (error) {
        return toProblem(error);
      }
      if (hasUnknownProtobufFields(history.events)) printProblem('warning', name, UNKNOWN_FIELDS_PROBLEM);
      return undefined;
    };

    let failed = false;
    const convertEntry = ({ name, history, problem: readProblem }: ReadHistory): void => {
      const problem = history ? saveHistory(name, history) : readProblem;
      if (problem) printProblem('error', name, problem);
      failed ||= problem !== undefined;
    };
    let last: ReadHistory | undefined;
    for await (const entry of readHistories(paths, { signal })) {
      if (out !== undefined) convertEntry(entry);
      else if (last) {
        throw new ReplayCheckError('several-histories', 'There are several histories, and only one can go to stdout.', {
          next: 'Add --out DIR to write a file for each.',
        });
      }
      last = entry;
    }
    if (!last) throw new ReplayCheckError('no-histories', `No history found in ${paths.join(', ')}.`);
    if (out === undefined) convertEntry(last);
    return failed ? 2 : 0;
  },
};

const UNKNOWN_FIELDS_PROBLEM: Problem = {
  code: 'nameless-fields',
  message: 'It has protobuf fields that this version does not know, so the JSON omits them.',
  next: 'Keep the original file: a check reads all of its fields.',
};

function printProblem(level: 'error' | 'warning', name: string, { message, next }: Problem): void {
  process.stderr.write(`${escapeLine(`${level}: ${name}: ${message}`)}\n${next ? `${next}\n` : ''}`);
}
