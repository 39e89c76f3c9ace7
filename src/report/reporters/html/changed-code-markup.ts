import type { ChangedLine } from '../../../core/exploration/exploration-report.js';
import { type Markup, markup } from '../../format/markup.js';
import { formatCount, formatNumber } from '../../format/text.js';
import { type ChangedCode, isUnexecuted } from '../../view-model/changed-code.js';

/** Past this many lines in all, the remaining files show only their unexecuted lines. */
const MAX_LINE_COUNT = 10_000;
/** With more files than this, those whose changed lines were all executed start collapsed. */
const MAX_EXPANDED_FILE_COUNT = 3;

/** Each changed file with the coverage of its changed lines. Files with unexecuted lines come first. */
export function renderChangedCode({ files, lineCount, unexecutedLineCount }: ChangedCode): Markup | false {
  let remainingLineCount = MAX_LINE_COUNT;
  const fileSections = files
    .map((file) => ({ ...file, unexecutedLines: file.lines.filter(isUnexecuted) }))
    .sort((a, b) => Math.sign(b.unexecutedLines.length) - Math.sign(a.unexecutedLines.length))
    .map(({ title, lines, unexecutedLines }) => {
      remainingLineCount -= lines.length;
      const badge =
        unexecutedLines.length > 0
          ? markup`<span class="badge changed">▲ ${formatCount(unexecutedLines.length, 'line')} not executed</span>`
          : lines.some(({ changed, executed }) => changed && executed)
            ? markup`<span class="badge pass">✔ executed</span>`
            : markup`<span class="badge unchecked">○ no executable line changed</span>`;
      const isOpen = unexecutedLines.length > 0 || files.length <= MAX_EXPANDED_FILE_COUNT;
      return markup`<details${isOpen && markup` open`}><summary>${badge} <span class="heading"><b>${title}</b></span></summary><div class="code"><pre>${(remainingLineCount < 0 ? unexecutedLines : lines).map(renderLine)}</pre></div></details>`;
    });
  return (
    files.length > 0 &&
    markup`<section id="changed-code"><div class="bar"><h2>Changed code <span class="aside">${formatNumber(lineCount - unexecutedLineCount)} of ${formatCount(lineCount, 'line')} executed</span></h2><span class="aside">✔ executed · ▲ not executed · + changed, no code</span></div>${fileSections}</section>`
  );
}

function renderLine(
  { line, text, changed, executed }: ChangedLine,
  index: number,
  lines: readonly ChangedLine[],
): Markup {
  const [className, icon] = !changed
    ? ['context', ' ']
    : executed === undefined
      ? ['no-code', '+']
      : executed
        ? ['executed', '✔']
        : ['unexecuted', '▲'];
  const followsGap = index > 0 && lines[index - 1]?.line !== line - 1;
  return markup`<span class="${className}${followsGap && ' hunk-start'}" data-line="${line} ${icon}">${text}</span>`;
}
