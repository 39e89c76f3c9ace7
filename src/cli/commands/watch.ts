import path from 'node:path';
import type { Report } from '../../core/check/report.js';
import { toProblem } from '../../core/error.js';
import { type WatchOptions, watch } from '../../harness/commands/watch.js';
import { escapeLine, escapeText, formatCount, formatNameList, formatNumber } from '../../report/format/text.js';
import { CLEAR_LINE } from '../output/progress.js';

/** The scrollback stays. */
const CLEAR_SCREEN = '\u001b[H\u001b[2J';

/** `--watch` of `check` and `explore`. It ends by rejecting, when the signal aborts. */
export function watchAndReport(options: WatchOptions, write: (report: Report) => Promise<void>): Promise<never> {
  const isInteractive = process.stderr.isTTY && process.env.TERM !== 'dumb';
  const printStatus = (text: string): boolean =>
    process.stderr.write(`${isInteractive ? CLEAR_LINE : ''}${escapeText(text)}\n`);
  const printError = ({ message, next }: { message: string; next?: string | undefined }): boolean =>
    printStatus([`error: ${message}`, next].filter(Boolean).join('\n'));

  return watch(options, async (event) => {
    switch (event.type) {
      case 'saved': {
        process.stderr.write(isInteractive ? CLEAR_SCREEN : '\n');
        const files = event.files.map((file) => escapeLine(path.relative('.', file)));
        return printStatus(`Changed: ${formatNameList(files, 3)}\n`);
      }
      case 'retried': {
        const { retried, stillFailing, remaining: left } = event;
        const outcome =
          stillFailing.length > 0
            ? `${formatNumber(stillFailing.length)} of ${formatNumber(retried)} still failing (${formatNameList(stillFailing.map(escapeLine), 3)})`
            : `${formatNumber(retried)} fixed`;
        return printStatus(`Last failures: ${outcome}. Checking ${formatCount(left, 'more file')}.\n`);
      }
      case 'checked':
        await write(event.report).catch((error) => printError(toProblem(error)));
        break;
      case 'broken':
        printError(event.problem);
    }
    return printStatus('\nWaiting for a save. Press Ctrl-C to exit.');
  });
}
