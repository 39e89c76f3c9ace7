import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { STATUSES } from '../../core/status.js';
import { type Markup, markup } from '../format/markup.js';
import { escapeCharacter, formatNumber } from '../format/text.js';
import { STATUS_ICONS } from '../view-model/matrix.js';
import { groupBy } from '../view-model/result-groups.js';
import {
  listResultGrids,
  type ReportViewModel,
  type ResultCell,
  type ResultGrid,
  VERDICT_ICONS,
} from '../view-model/view-model.js';
import { getViewModel } from './get-view-model.js';
import { renderTextBlock } from './html/cell-markup.js';
import { renderChangedCode } from './html/changed-code-markup.js';
import { createPageData } from './html/page-data.js';
import type { AnyReport } from './reporter.js';

const EXIT_CLASS_NAMES = ['pass', 'failed', 'error'] as const;

// A browser hashes an inline script after normalizing its line endings.
const readAsset = (name: string): string =>
  readFileSync(new URL(`html/${name}`, import.meta.url), 'utf8').replaceAll('\r\n', '\n');
const computeCspHash = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`;

/** One file that needs no network. Its policy lets nothing load or run but its own style and script. */
export function renderHtml(report: AnyReport): string {
  const viewModel = getViewModel(report);
  const { title, exit, verdict, grids, findingGroups, exploration } = viewModel;
  const resultGrids = listResultGrids(viewModel);
  const [style, script] = [readAsset('page.css'), readAsset('page.js')];
  // Only these can end the element early, or change how its end is found.
  const data = JSON.stringify(createPageData(viewModel)).replace(/<(?=\/?script|!--)/gi, escapeCharacter);
  const results = markup`${renderFilters(viewModel)}
<div class="results${resultGrids.every(({ columns }) => columns.length <= 2) && findingGroups.length > 0 && ' beside'}">
<div class="grids">${resultGrids.map(renderGrid)}</div>
${findingGroups.length > 0 && FINDINGS_SECTION}
</div>
${grids.slice(resultGrids.length).map(renderGrid)}`;

  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${computeCspHash(style)}; script-src ${computeCspHash(script)}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${VERDICT_ICONS[exit]} ${title} · ${verdict}</title>
<style>${{ markup: style }}</style>
</head>
<body>
<header>
<p class="product">${title}</p>
<h1 class="${EXIT_CLASS_NAMES[exit]}">${VERDICT_ICONS[exit]} ${verdict}</h1>
${exploration && markup`<p class="exploration-summary">${exploration.summary}</p>`}
</header>
<main>
${renderOverview(viewModel)}
${grids.length > 0 && results}
${exploration && renderChangedCode(exploration.changedCode)}
</main>
<dialog aria-labelledby="cell-title"><div class="sheet"><button type="button" id="close">Close</button><h2 id="cell-title"></h2><p id="cell-details" class="aside"></p><p id="cell-status"></p><div id="cell-body"></div></div></dialog>
<script type="application/json" id="data">${{ markup: data }}</script>
<script type="module">${{ markup: script }}</script>
</body>
</html>
`.markup;
}

const FINDINGS_SECTION = markup`<section id="findings"><div class="bar"><h2>Findings <span class="count"></span></h2><button type="button" id="expand">Expand all</button></div><div class="list"></div><button type="button" class="more" hidden></button></section>`;

function renderOverview({ advice, problems, builds, notes }: ReportViewModel): Markup {
  const cards = builds.map(
    ({ name, description, statusCounts }) =>
      markup`<li><b>${name}</b> <span class="aside">${description}</span>${statusCounts && markup`<p>${statusCounts}</p>`}</li>`,
  );
  // The only markup in a note is a command in backticks.
  const renderNote = (note: string): Markup =>
    markup`<li>${note.split(/`(replay-check [a-z]+)`/).map((part, index) => (index % 2 === 1 ? markup`<code>${part}</code>` : part))}</li>`;
  return markup`${[
    advice.length > 0 && markup`<section class="advice" aria-label="Verdict">${advice.map(renderTextBlock)}</section>`,
    problems.map(
      ({ message, next }) =>
        markup`<section class="problem error"><h2>! Problem</h2>${renderTextBlock({ text: message })}${next && renderTextBlock({ text: next })}</section>`,
    ),
    markup`<ul class="builds" aria-label="Builds">${cards}</ul>`,
    notes.length > 0 && markup`<ul class="notes" aria-label="Notes">${notes.map(renderNote)}</ul>`,
  ]}`;
}

function renderFilters({ grids }: ReportViewModel): Markup {
  const cells = grids.flatMap(({ rows }) => rows.flatMap((row) => row.cells.filter((cell) => cell !== undefined)));
  const chips = groupBy(cells, ({ label }) => label)
    .map((sameLabelCells) => ({ ...(sameLabelCells[0] as ResultCell), size: sameLabelCells.length }))
    .sort((a, b) => STATUSES.indexOf(b.status) - STATUSES.indexOf(a.status))
    .map(
      ({ label, status, size }) =>
        markup`<label class="chip ${status}"><input type="checkbox" name="status" value="${label}">${STATUS_ICONS[status]} ${label} <span>${formatNumber(size)}</span></label>`,
    );
  const columns = [...new Set(grids.flatMap((grid) => grid.columns))];
  return markup`<p id="no-script">The results need JavaScript. If this viewer blocks it, download the file and open it.</p>
<form id="filters" role="search" hidden>
<input type="search" name="q" placeholder="Search (press /)" aria-label="Search" autocomplete="off">
${columns.length > 1 && markup`<select name="column" aria-label="Column"><option value="">All columns</option>${columns.map((name) => markup`<option value="${name}">${name}</option>`)}</select>`}
${cells.some(({ exit }) => exit > 0) && markup`<label class="chip"><input type="checkbox" name="failing">Failing only</label>`}
${chips}
<button type="reset">Clear</button>
</form>`;
}

function renderGrid({ title, rowHeader, columns }: ResultGrid): Markup {
  return markup`<section class="grid"><div class="bar"><h2>${title} <span class="count" role="status"></span></h2><span class="aside">Arrow keys move, Enter opens</span></div><div class="scroll"><table><thead><tr>${[rowHeader, ...columns].map((name) => markup`<th scope="col">${name}</th>`)}</tr></thead><tbody></tbody></table></div><button type="button" class="more" hidden></button></section>`;
}
