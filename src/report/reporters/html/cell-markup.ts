import type { Difference, Finding, SourceLocation, TimelineRow } from '../../../core/finding.js';
import { type Markup, markup } from '../../format/markup.js';
import { describeGeneratedRun, formatCounterexampleFooter, listCellSections } from '../../view-model/cell-text.js';
import {
  DEFAULT_TIMELINE_HEADERS,
  formatLocation,
  HIDDEN_VALUES_HINT,
  isDifferenceHidden,
  splitFixBlocks,
  type TextBlock,
  type TimelineHeaders,
} from '../../view-model/finding-text.js';
import type { PackageChanges } from '../../view-model/package-changes.js';
import type { ResultCell } from '../../view-model/view-model.js';

/** A cell's explanation and findings. */
export function renderCell(cell: ResultCell): Markup {
  const headers = cell.timelineHeaders ?? DEFAULT_TIMELINE_HEADERS;
  const sections = listCellSections(cell).map(({ counterexample, findings }) => {
    const content = findings.map((finding) => renderFinding(finding, headers));
    if (!counterexample) return content;
    const rows = describeGeneratedRun(counterexample).map(([label, text]) => markup`<dt>${label}</dt><dd>${text}</dd>`);
    return markup`<div class="counterexample"><dl>${rows}</dl>${content}<p class="aside">${formatCounterexampleFooter(counterexample)}</p></div>`;
  });
  return markup`${cell.explanation?.map((text) => renderTextBlock({ text }))}${sections}`;
}

export function renderTextBlock({ text, code }: TextBlock): Markup {
  if (code) return markup`<div class="paste"><pre>${text}</pre><button type="button" data-copy>Copy</button></div>`;
  return text.trim().includes('\n') ? markup`<pre class="lines">${text}</pre>` : markup`<p>${text}</p>`;
}

export function renderPackageChanges({ against, changes }: PackageChanges): Markup {
  const rows = changes.map(({ name, passing, failing }) => ({ path: name, recorded: passing, replayed: failing }));
  return renderDifferences(['Package', `${against}, where it passes`, 'This build'], rows);
}

function renderFinding(finding: Finding, [recordedHeader, replayedHeader]: TimelineHeaders): Markup {
  const { kind, message, timeline = [], differences = [], source, fix, sdkMessage } = finding;
  const location = formatLocation(finding);
  const headers = [capitalizeText(recordedHeader), capitalizeText(replayedHeader)] as const;
  return markup`<div class="finding">${[
    renderTextBlock({ text: message }),
    markup`<div class="evidence">${[
      timeline.length > 0 && renderTimeline(timeline, headers),
      location &&
        markup`<figure class="code"><figcaption>${location}</figcaption>${source && renderCodeFrame(source)}</figure>`,
    ]}</div>`,
    differences.length > 0 && renderDifferences(['Path', ...headers], differences),
    differences.some(isDifferenceHidden) && markup`<p class="aside">${HIDDEN_VALUES_HINT}</p>`,
    fix && markup`<div class="fix">${splitFixBlocks(fix).map(renderTextBlock)}</div>`,
    sdkMessage && markup`<p class="aside">SDK: ${sdkMessage}</p>`,
    markup`<p class="aside">docs/findings.md#${kind}</p>`,
  ]}</div>`;
}

function capitalizeText(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function renderTimeline(timeline: readonly TimelineRow[], headers: TimelineHeaders): Markup {
  const renderStep = (text: string | undefined): Markup =>
    text === undefined ? markup`<td class="gap">no step</td>` : markup`<td class="step">${text}</td>`;
  const rows = timeline.map(
    ({ eventId, recorded, replayed, marked }) =>
      markup`<tr${marked && markup` class="marked"`}><th scope="row">${marked && '› '}${eventId}</th>${renderStep(recorded)}<td class="sign">${recorded !== replayed ? '≠' : marked ? '≈' : '='}</td>${renderStep(replayed)}</tr>`,
  );
  return markup`<table class="timeline"><thead><tr><th>Event</th><th>${headers[0]}</th><td></td><th>${headers[1]}</th></tr></thead><tbody>${rows}</tbody></table>`;
}

function renderCodeFrame({ line, excerpt }: SourceLocation): Markup | undefined {
  const lines = excerpt?.lines.map((text, index) => {
    const number = excerpt.start + index;
    return number === line
      ? markup`<mark data-line="› ${number}">${text}</mark>`
      : markup`<span data-line="${number}">${text}</span>`;
  });
  return lines && markup`<pre>${lines}</pre>`;
}

function renderDifferences(headings: readonly string[], differences: readonly Difference[]): Markup {
  const rows = differences.map((difference) => {
    const values = isDifferenceHidden(difference)
      ? markup`<td colspan="2" class="aside">differs</td>`
      : markup`<td><del>${difference.recorded ?? '–'}</del></td><td><ins>${difference.replayed ?? '–'}</ins></td>`;
    return markup`<tr><th scope="row">${difference.path}</th>${values}</tr>`;
  });
  return markup`<table class="values"><thead><tr>${headings.map((text) => markup`<th>${text}</th>`)}</tr></thead><tbody>${rows}</tbody></table>`;
}
