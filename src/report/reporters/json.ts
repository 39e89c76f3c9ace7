import { escapeCharacter } from '../format/text.js';

/** The report itself. JSON escapes the C0 controls; everything else that a terminal or a CI runner interprets is escaped here. */
export function renderJson(report: object): string {
  const text = JSON.stringify(report, undefined, 2);
  return `${text.replace(/[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]|#(?=#(vso|teamcity)?\[)/gu, escapeCharacter)}\n`;
}
