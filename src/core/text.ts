/** Orders text by its code units, so that no locale changes a report. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** At most `maxLength` characters, never splitting a surrogate pair. */
export function truncateText(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, '')}…`;
}
