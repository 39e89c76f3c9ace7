import { formatDuration } from '../../core/duration.js';
import type { EventStream } from '../../harness/events.js';
import { escapeLine } from '../../report/format/text.js';

export const CLEAR_LINE = '\r\u001b[K';
const writeResults = process.stdout.write.bind(process.stdout);
let isProgressLineVisible = false;

/** Writes results to stdout, clear of the progress line. */
export function printOutput(text: string): void {
  clearProgressLine();
  writeResults(text.endsWith('\n') ? text : `${text}\n`);
}

/** Resolves once stdout and stderr have been flushed to their readers. */
export async function flushOutput(): Promise<void> {
  await new Promise((resolve) => writeResults('', resolve));
  await new Promise((resolve) => process.stderr.write('', resolve));
}

/** Sends to stderr whatever else is printed from now on, such as by a config or a scenario. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Shows progress on stderr: one line that is redrawn on a terminal, and a plain line every few seconds elsewhere. */
export function showProgress(events: EventStream): () => void {
  const isInteractive = process.stderr.isTTY && !process.env.CI && process.env.TERM !== 'dumb';
  const interval = isInteractive ? 100 : 5000;
  let first: { at: number; done: number } | undefined;
  let lastShown = performance.now();

  const show = (text: string): void => {
    lastShown = performance.now();
    isProgressLineVisible = isInteractive;
    const line = escapeLine(text);
    process.stderr.write(isInteractive ? CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1) : `${line}\n`);
  };
  const unsubscribers = [
    events.subscribe('activity', ({ message }) => show(message)),
    events.subscribe('progress', ({ done, total }) => {
      const now = performance.now();
      if (!first || done < first.done) first = { at: now, done };
      if (now - Math.max(lastShown, first.at) < interval || done === first.done) return;
      if (total === undefined) return show(`${done} done`);
      const secondsLeft = Math.ceil(((now - first.at) / (done - first.done)) * (Math.max(total - done, 0) / 1000));
      show(`${done} of ${total} done, about ${formatDuration(secondsLeft * 1000)} left`);
    }),
  ];
  return () => {
    for (const unsubscribe of unsubscribers) unsubscribe();
    clearProgressLine();
  };
}

function clearProgressLine(): void {
  if (isProgressLineVisible) process.stderr.write(CLEAR_LINE);
  isProgressLineVisible = false;
}
