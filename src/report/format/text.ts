// Controls other than tab and line feed, the marks that reverse the direction of text, and characters that XML forbids.
const CONTROL_CHARACTER_PATTERN = /(?![\t\n])[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\ufffe\uffff]/gu;

/** One character as a JSON escape. */
export function escapeCharacter(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Text that a terminal or a CI runner displays without interpreting it: no escape sequence, no `::command::`, no `##[command]`. */
export function escapeText(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(CONTROL_CHARACTER_PATTERN, escapeCharacter)
    .replace(/^([^\S\n]*):(?=:)/gm, '$1\\:')
    .replace(/#(?=#(vso|teamcity)?\[)/g, '#\\');
}

/** As `escapeText`, on one line. */
export function escapeLine(text: string): string {
  return escapeText(text.replace(/\r?\n/g, '\\n').replaceAll('\t', ' '));
}

/** "1 history", "2 histories". */
export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}

export function formatHistoryCount(count: number): string {
  return formatCount(count, 'history', 'histories');
}

export function formatScheduleCount(count: number): string {
  return formatCount(count, 'Schedule');
}

/** "12,345". `toLocaleString` would load locale data, which takes longer than the rest of a small report. */
export function formatNumber(value: number): string {
  return String(value).replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ',');
}

/** "a, b, c and 4 more". */
export function formatNameList(names: readonly string[], maxCount = 8): string {
  return names.length > maxCount
    ? `${names.slice(0, maxCount).join(', ')} and ${formatNumber(names.length - maxCount)} more`
    : names.join(', ');
}
