// Text that `patches`, `coverage` and `fix` share.

import type { Problem } from '../../core/error.js';
import { countRuns, type HistoryBasis, type RunSet } from '../../core/patches/history-basis.js';
import type { PatchCallLocation } from '../../core/patches/patch-call-site.js';
import { indentText, type TextStyle, wrapText } from '../format/layout.js';
import { escapeLine, formatCount, formatHistoryCount, formatNumber } from '../format/text.js';
import { getHistoryName } from '../view-model/result-groups.js';

const MAX_TEXT_WIDTH = 110;
const MAX_LISTED_RUN_COUNT = 3;

export function getTextWidth(columns: number): number {
  return Math.max(Math.min(columns, MAX_TEXT_WIDTH), 40) - 2;
}

export function formatCallLocation({ source, package: packageLocation }: PatchCallLocation): string {
  if (source) return `${source.file}:${source.line}`;
  return packageLocation
    ? `${packageLocation.name}@${packageLocation.version} ${packageLocation.file}:${packageLocation.line}`
    : 'the bundle';
}

/** The first few, one a line. */
export function formatRunList(runs: RunSet): string[] {
  const shown = runs.first
    .slice(0, MAX_LISTED_RUN_COUNT)
    .map((run) => escapeLine(`${getHistoryName(run)}${run.open ? ' (open)' : ''}`));
  const more = countRuns(runs) - shown.length;
  return [...shown, ...(more > 0 ? [`and ${formatNumber(more)} more`] : [])].map((line) => `  ${line}`);
}

/** "From 12 histories, on build current." */
export function formatHistoryBasis({
  build,
  histories: historyCount,
  goldens,
  sample,
  selection,
  shard,
}: HistoryBasis): string {
  const source = selection
    ? `${formatNumber(historyCount)} of ${formatCount(selection.matching, 'matching run')}`
    : formatHistoryCount(historyCount);
  return [
    `From ${sample ? 'a sample: ' : ''}${source}${shard ? ` in shard ${shard.index} of ${shard.count}` : ''}${goldens ? ` and ${formatCount(goldens, 'golden')}` : ''}, on build ${build}.`,
    selection?.pinned && `Pinned to another version: ${selection.pinned}.`,
    selection?.gone && `Removed by retention: ${selection.gone}.`,
    selection && `Query: ${selection.query || '(all)'}`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function formatProblem({ message, next = '' }: Problem, style: TextStyle, width: number): string {
  return `${style.magenta('!')} ${indentText([...wrapText(message, width), ...wrapText(next, width)].join('\n')).trimStart()}`;
}
