// The data that the page's script renders. Only the rows and findings in view become elements, so a large report stays fast.

import type { Status } from '../../../core/status.js';
import { truncateText } from '../../../core/text.js';
import { type Markup, markup } from '../../format/markup.js';
import { escapeLine } from '../../format/text.js';
import { getCellSummary } from '../../view-model/cell-text.js';
import { getRowSeverity } from '../../view-model/matrix.js';
import {
  type FindingGroup,
  formatCellLabel,
  formatGroupLabel,
  type ReportViewModel,
  type ResultCell,
  type ResultRow,
} from '../../view-model/view-model.js';
import { renderCell, renderPackageChanges } from './cell-markup.js';

const MAX_SUMMARY_LENGTH = 300;

/** The properties that cells with equal labels share. */
export interface CellAppearance {
  readonly label: string;
  readonly text: string;
  readonly status: Status;
  readonly fails: boolean;
  readonly muted: boolean;
  readonly remarks: string;
}

/** Indexes of its appearance, its body and its finding groups. */
export type PageCell = readonly [appearance: number, body: number, ...groups: number[]];
export type PageRow = readonly [label: string, details: string, cells: readonly (PageCell | null)[]];

export interface PageData {
  readonly appearances: readonly CellAppearance[];
  /** Escaped markup, as are the `summary` and `footer` of a group. All else is text. */
  readonly bodies: readonly string[];
  readonly grids: readonly { readonly columns: readonly string[]; readonly rows: readonly PageRow[] }[];
  readonly findingGroups: readonly { readonly summary: string; readonly body: number; readonly footer: string }[];
}

export function createPageData({ grids, findingGroups }: ReportViewModel): PageData {
  const appearances = new Map<string, number>();
  const bodies = new Map<string, number>();
  const internKey = (seen: Map<string, number>, key: string): number => seen.getOrInsert(key, seen.size);
  const getBodyIndex = (cell: ResultCell): number => internKey(bodies, renderCell(cell).markup);
  const groupIndexesByCell = new Map<ResultCell, number[]>();
  for (const [index, { cells }] of findingGroups.entries()) {
    for (const cell of cells) groupIndexesByCell.getOrInsert(cell, []).push(index);
  }
  const createPageRow = ({ label, details, cells }: ResultRow): PageRow => [
    escapeLine(label),
    escapeLine(details.join(' · ')),
    cells.map((cell) =>
      cell
        ? [
            internKey(appearances, JSON.stringify(getCellAppearance(cell))),
            getBodyIndex(cell),
            ...(groupIndexesByCell.get(cell) ?? []),
          ]
        : null,
    ),
  ];

  const content = {
    grids: grids.map(({ columns, rows, ordered }) => ({
      columns: columns.map(escapeLine),
      rows: (ordered ? rows : sortBySeverity(rows)).map(createPageRow),
    })),
    findingGroups: findingGroups.map((findingGroup) => ({
      summary: renderGroupSummary(findingGroup).markup,
      body: getBodyIndex(findingGroup.sample),
      footer:
        markup`${findingGroup.packages && renderPackageChanges(findingGroup.packages)}${findingGroup.otherHistories && markup`<p class="aside">${findingGroup.otherHistories}</p>`}`
          .markup,
    })),
  };
  return { ...content, appearances: [...appearances.keys()].map((key) => JSON.parse(key)), bodies: [...bodies.keys()] };
}

function getCellAppearance(cell: ResultCell): CellAppearance {
  return {
    label: escapeLine(cell.label),
    text: escapeLine(formatCellLabel(cell)),
    status: cell.status,
    fails: cell.exit > 0,
    muted: cell.expected === true,
    remarks: escapeLine(cell.remarks.join(' · ')),
  };
}

function sortBySeverity(rows: readonly ResultRow[]): ResultRow[] {
  return rows
    .map((row) => ({ row, severity: getRowSeverity(row.cells) }))
    .sort((a, b) => b.severity - a.severity)
    .map(({ row }) => row);
}

function renderGroupSummary(findingGroup: FindingGroup): Markup {
  const { sample, heading } = findingGroup;
  const [first, ...rest] = escapeLine(heading).split(' · ');
  return markup`<span class="badge ${sample.status}${sample.exit > 0 && ' fails'}">${formatGroupLabel(findingGroup)}</span> <span class="heading"><b>${first}</b> ${rest.join(' · ')}</span> <span class="summary-text">${truncateText(escapeLine(getCellSummary(sample)), MAX_SUMMARY_LENGTH)}</span>`;
}
