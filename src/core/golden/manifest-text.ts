// The text of a manifest. Every check reads manifests, so this module imports no validator.
import { compareText } from '../text.js';
import type { GoldenManifest } from './manifest.js';

/**
 * One entry a line, each after its comma, so that adding an entry inserts one line and changes no other. Keeping both
 * sides of a merge conflict then gives valid JSON with all entries. The first entry has no comma, so it stays first.
 */
export function serializeManifest({ histories, ...otherFields }: GoldenManifest): string {
  const entries = [...histories.slice(0, 1), ...histories.slice(1).sort((a, b) => compareText(a.file, b.file))];
  const lines = entries.map((entry, index) => `  ${index === 0 ? ' ' : ','} ${JSON.stringify(entry)}`);
  return `${JSON.stringify(otherFields, null, 2).slice(0, -2)},\n  "histories": [\n${lines.join('\n')}\n  ]\n}\n`;
}

/**
 * Throws a `SyntaxError` also for a repeated key, which `JSON.parse` drops silently. Keeping both sides of a conflict
 * in a manifest with one field a line joins two entries into one such object.
 */
export function parseManifestText(text: string): unknown {
  let parsedKeyCount = -1;
  const json = JSON.parse(text, function (this: unknown, _key, value) {
    if (!Array.isArray(this)) parsedKeyCount++;
    return value;
  });
  const writtenKeyCount = [...text.matchAll(/"(?:[^"\\]|\\.)*"\s*(:)?/g)].filter(([, colon]) => colon).length;
  // A manifest.json with no `histories` belongs to another tool.
  if (json?.histories && writtenKeyCount > parsedKeyCount)
    throw new SyntaxError('An object has duplicate keys, so some entries would be lost.');
  return json;
}
