/** Words as one line that a POSIX shell splits into the same words. */
export function formatShellCommand(words: readonly string[]): string {
  return words.map((word) => (/^[\w./:@=+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}
