import type { Coverage } from '../../core/coverage/coverage.js';
import { escapeLine } from '../format/text.js';

/** A tracefile as genhtml and coverage services read it. A line's count is the number of histories that ran it. */
export function renderLcov({ files }: Coverage): string {
  return files
    .flatMap(({ file, lines, covered, total }) => [
      'TN:',
      `SF:${escapeLine(file)}`,
      ...lines.map(({ line, histories }) => `DA:${line},${histories}`),
      `LF:${total}`,
      `LH:${covered}`,
      'end_of_record',
    ])
    .map((line) => `${line}\n`)
    .join('');
}
