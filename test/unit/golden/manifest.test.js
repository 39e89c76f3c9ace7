import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseManifest } from '../../../src/core/golden/manifest.js';
import { parseManifestText, serializeManifest } from '../../../src/core/golden/manifest-text.js';
import { computeExecutionPath, hashExecutionPath } from '../../../src/core/scenario/execution-path.js';
import { GoldenHistoryStore } from '../../../src/harness/golden/golden-history-store.js';
import { readSource } from '../../../src/harness/history/read.js';

const root = path.resolve(import.meta.dirname, '../../..');
const manifestFiles = fs.globSync(['fixtures/manifest-v1/**/manifest.json', 'histories/**/manifest.json'], {
  cwd: root,
});

describe('goldens recorded at 82219d8', () => {
  test('are all found', () => expect(manifestFiles.length).toBeGreaterThan(1));

  test.each(manifestFiles)('%s opens whole, and each history has the stored path hash', (file) => {
    const json = JSON.parse(fs.readFileSync(path.join(root, file), 'utf8'));
    const store = new GoldenHistoryStore(path.join(root, path.dirname(file)), root);
    expect(store.goldens).toEqual(json.histories);
    const hashes = store.goldens.map((golden) =>
      hashExecutionPath(computeExecutionPath(readSource(store.getSource(golden))[0])),
    );
    expect(hashes).toEqual(json.histories.map((golden) => golden.path));
    expect(parseManifest(parseManifestText(serializeManifest(json)), file)).toEqual(json);
  });
});

describe('the text of a manifest', () => {
  const serialize = (...files) =>
    serializeManifest({ version: 1, later: { key: true }, histories: files.map((file) => ({ file })) });

  test.each(['a', 'n', 'z'])('adding the entry %s inserts one line and changes no other', (file) => {
    const lines = serialize('m', 'p', file).split('\n');
    expect(lines.filter((line) => !line.includes(`"${file}"`)).join('\n')).toBe(serialize('m', 'p'));
  });

  test('unknown keys are preserved', () => {
    expect(parseManifestText(serialize('m'))).toEqual({ version: 1, later: { key: true }, histories: [{ file: 'm' }] });
  });

  test.each([
    '{ "histories": [{ "file": "a", "path": "1", "file": "b", "path": "2" }] }',
    '{ "histories": [{ "builds": [{ "name": "a", "name": "b" }] }] }',
    '{ "histories": [{ "file": "a" }], "histories": [{ "file": "b" }] }',
  ])('duplicate keys in %s are an error', (text) => {
    expect(() => parseManifestText(text)).toThrow('duplicate keys');
  });

  test.each([
    String.raw`{ "histories": [{ "file": "a\":", "markers": ["b", ":", "\\"], "hold" : "\"c\": 1" }] }`,
    '{ "name": "another tool", "name": "twice" }',
  ])('%s is accepted', (text) => {
    expect(parseManifestText(text)).toEqual(JSON.parse(text));
  });
});
