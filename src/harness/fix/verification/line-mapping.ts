import { diffLines } from 'diff';

/** The line of `originalText` that corresponds to `line` of `editedText`. An added line maps to where it was added. */
export function mapToOriginalLine(originalText: string, editedText: string, line: number): number {
  let [originalLine, editedLine] = [1, 1];
  for (const { added, removed, count } of diffLines(originalText, editedText)) {
    if (!removed && line < editedLine + count) return added ? originalLine : originalLine + line - editedLine;
    if (!added) originalLine += count;
    if (!removed) editedLine += count;
  }
  return originalLine;
}
