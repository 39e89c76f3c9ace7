import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';

const SOURCE_ROOT = path.resolve(import.meta.dirname, '../../src');

/** For each directory of the source, the other directories that its files import. */
function readDirectoryImports() {
  const importsByDirectory = new Map();
  for (const file of fs.globSync('**/*.ts', { cwd: SOURCE_ROOT })) {
    const directory = path.dirname(file);
    const imports = importsByDirectory.getOrInsert(directory, new Set());
    const source = fs.readFileSync(path.join(SOURCE_ROOT, file), 'utf8');
    for (const [, specifier] of source.matchAll(/(?:from |import\()'(\.[^']+\.js)'/g))
      imports.add(path.dirname(path.join(directory, specifier)));
    imports.delete(directory);
  }
  return importsByDirectory;
}

test('no directory imports itself through another', () => {
  const importsByDirectory = readDirectoryImports();
  const isOnCycle = (directory) => {
    const reached = new Set(importsByDirectory.get(directory));
    for (const other of reached) for (const next of importsByDirectory.get(other) ?? []) reached.add(next);
    return reached.has(directory);
  };
  expect(importsByDirectory.get('harness/replay')).toContain('harness/sdk');
  expect([...importsByDirectory.keys()].filter(isOnCycle)).toEqual([]);
});

test('nothing in harness imports its commands', () => {
  const importers = [...readDirectoryImports()].filter(
    ([directory, imports]) => directory.startsWith('harness') && imports.has('harness/commands'),
  );
  expect(importers.map(([directory]) => directory)).toEqual([]);
});
