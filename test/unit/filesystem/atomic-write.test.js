import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stageFile, writeFileAtomically } from '../../../src/harness/filesystem/atomic-write.js';

function createDirectory() {
  const directory = fs.mkdtempDisposableSync(path.join(os.tmpdir(), 'replay-check-test-'));
  onTestFinished(directory.remove);
  return directory.path;
}

test('writeFileAtomically creates parent directories and leaves no temporary file', () => {
  const file = path.join(createDirectory(), 'a/b.json');
  writeFileAtomically(file, 'text', { mode: 0o600 });
  expect(fs.readdirSync(path.dirname(file))).toEqual(['b.json']);
  expect([fs.readFileSync(file, 'utf8'), fs.statSync(file).mode & 0o777]).toEqual(['text', 0o600]);
});

test('writeFileAtomically follows a symlink and keeps the mode', () => {
  const directory = createDirectory();
  const [target, link] = ['target', 'link'].map((name) => path.join(directory, name));
  fs.writeFileSync(target, 'old', { mode: 0o640 });
  fs.symlinkSync(target, link);
  writeFileAtomically(link, 'new');
  expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
  expect([fs.readFileSync(target, 'utf8'), fs.statSync(target).mode & 0o777]).toEqual(['new', 0o640]);
});

test('overwrite: false and an uncommitted staged file leave the existing file unchanged', () => {
  const directory = createDirectory();
  const file = path.join(directory, 'file');
  writeFileAtomically(file, 'old', { overwrite: false });
  expect(() => writeFileAtomically(file, 'new', { overwrite: false })).toThrow('EEXIST');
  stageFile(file, 'new')[Symbol.dispose]();
  expect([fs.readdirSync(directory), fs.readFileSync(file, 'utf8')]).toEqual([['file'], 'old']);
});
