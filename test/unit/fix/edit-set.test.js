import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { EditSet } from '../../../src/harness/fix/edit-set.ts';
import { mapToOriginalLine } from '../../../src/harness/fix/verification/line-mapping.ts';

function createEdits() {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'edit-set-'));
  onTestFinished(() => fs.rmSync(directory, { recursive: true }));
  const editSet = new EditSet();
  for (const name of ['a.ts', 'b.ts']) {
    fs.writeFileSync(path.join(directory, name), 'old\n');
    editSet.addEdit(path.join(directory, name), 'old\n', 'new\n');
  }
  const readFiles = () => fs.readdirSync(directory).map((name) => fs.readFileSync(path.join(directory, name), 'utf8'));
  return { directory, editSet, readFiles };
}

test('a second edit of a file builds on the first, and the diff is from the text on disk', () => {
  const { directory, editSet, readFiles } = createEdits();
  editSet.addEdit(path.join(directory, 'a.ts'), 'new\n', 'newer\n');
  const { diff, files, written } = editSet.finish(directory, true);
  expect(diff).toContain('--- a/a.ts\n+++ b/a.ts\n@@ -1,1 +1,1 @@\n-old\n+newer\n');
  expect([files, written, readFiles()]).toEqual([['a.ts', 'b.ts'], true, ['newer\n', 'new\n']]);
});

test('no file is written if one has changed meanwhile', () => {
  const { directory, editSet, readFiles } = createEdits();
  fs.writeFileSync(path.join(directory, 'b.ts'), 'saved\n');
  expect(() => editSet.finish(directory, true)).toThrow('b.ts changed while its edit was verified');
  expect(readFiles()).toEqual(['old\n', 'saved\n']);
});

test.each([
  [1, 1],
  [2, 2],
  [3, 2],
  [4, 2],
  [5, 4],
])('line %i of the edited text is line %i of the original', (line, expected) => {
  expect(mapToOriginalLine('a\nb\nc\nd\n', 'a\nx\ny\nb\nd\n', line)).toBe(expected);
});
