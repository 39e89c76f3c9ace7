import { diffArrays } from 'diff';
import type { ChangedFile, ChangedLine } from '../../core/exploration/exploration-report.js';
import { compareText, truncateText } from '../../core/text.js';
import type { SourceFile } from './code-index.js';

const CONTEXT_LINE_COUNT = 3;
const MAX_LINE_LENGTH = 240;

/** A line of a build's source that the baseline does not have. It was executed if all of its probes were. */
export interface LineChange {
  readonly file: string;
  readonly line: number;
  readonly probes: readonly number[];
}

function splitLines(text: string): string[] {
  return text.split(/\r?\n/);
}

export function findLineChanges(
  files: ReadonlyMap<string, SourceFile>,
  baselineFiles: ReadonlyMap<string, SourceFile>,
): LineChange[] {
  const baselineTexts = new Set(baselineFiles.values().map(({ text }) => text));
  return [...files].flatMap(([file, source]) => {
    // A file that has only moved has no changed line.
    if (baselineTexts.has(source.text)) return [];
    const [before, after] = [baselineFiles.get(file)?.text ?? '', source.text].map((text) =>
      splitLines(text).map((line) => line.trim()),
    );
    const changes: LineChange[] = [];
    let line = 1;
    for (const { added, removed, count } of diffArrays(before ?? [], after ?? [])) {
      for (let offset = 0; added && offset < count; offset++)
        changes.push({ file, line: line + offset, probes: findLineProbes(source, line + offset) });
      if (!removed) line += count;
    }
    return changes;
  });
}

/** The probes of the statements that start on the line, or else that of the smallest range around it. */
function findLineProbes({ probes, codeLines }: SourceFile, line: number): number[] {
  if (!codeLines.has(line)) return [];
  const starting = probes.filter(({ firstLine, startsStatement }) => firstLine === line && startsStatement);
  if (starting.length > 0) return starting.map(({ probe }) => probe);
  return probes
    .filter(({ firstLine, lastLine }) => firstLine <= line && line <= lastLine)
    .sort((a, b) => a.lastLine - a.firstLine - (b.lastLine - b.firstLine))
    .slice(0, 1)
    .map(({ probe }) => probe);
}

export function describeChangedFiles(
  build: string,
  files: ReadonlyMap<string, SourceFile>,
  changes: readonly LineChange[],
  executedProbes: ReadonlySet<number>,
): ChangedFile[] {
  return [...Map.groupBy(changes, ({ file }) => file)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([file, fileChanges]) => {
      const probesByLine = new Map(fileChanges.map(({ line, probes }) => [line, probes]));
      const lines = splitLines(files.get(file)?.text ?? '').flatMap((text, index): ChangedLine[] => {
        const line = index + 1;
        const probes = probesByLine.get(line);
        const distances = Array.from(
          { length: 2 * CONTEXT_LINE_COUNT + 1 },
          (_, offset) => offset - CONTEXT_LINE_COUNT,
        );
        if (!distances.some((distance) => probesByLine.has(line + distance))) return [];
        const executed = probes?.length ? { executed: probes.every((probe) => executedProbes.has(probe)) } : {};
        return [{ line, text: truncateText(text, MAX_LINE_LENGTH), changed: Boolean(probes), ...executed }];
      });
      return { build, file, lines };
    });
}
