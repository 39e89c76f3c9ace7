import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { findHistories } from '../../../src/harness/history/find.js';
import { readSample } from './samples.js';

const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'replay-check-test-')));
afterAll(() => fs.rmSync(directory, { recursive: true }));
for (const [name, content] of Object.entries({
  'h/b.json': '',
  'h/a [1] é.JSON': '',
  'h/deep/c.json.gz': '',
  'h/deep/manifest.json': '{}',
  'h/no-extension': readSample('derived-cloud-export.bin'),
  'h/powershell.txt': readSample('derived-powershell-utf16.json'),
  'h/more.zip': '',
  'h/README.md': 'A history looks like {"events": []}.',
  'h/notes.txt': '\nRecorded in May.',
  'h/b.json.orig': readSample('cli-json.json'),
  'h/.hidden.json': '',
  'h/.git/d.json': '',
  'h/node_modules/e.json': '',
  'elsewhere/f.json': '',
})) {
  fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
  fs.writeFileSync(path.join(directory, name), content);
}
fs.symlinkSync('..', path.join(directory, 'h/deep/loop'));
fs.symlinkSync('../elsewhere', path.join(directory, 'h/linked'));
fs.symlinkSync('gone', path.join(directory, 'h/dangling.json'));

const findNames = async (...paths) => (await findHistories(paths, directory)).map(({ name }) => name);

test('a directory gives all that may be a history, sorted', async () => {
  expect(await findNames('h')).toEqual([
    'h/a [1] é.JSON',
    'h/b.json',
    'h/dangling.json',
    'h/deep/c.json.gz',
    'h/linked/f.json',
    'h/more.zip',
    'h/no-extension',
    'h/powershell.txt',
  ]);
});

test('a named file is taken whatever it is called, and only once', async () => {
  const paths = [
    'h/notes.txt',
    'h/a [1] é.JSON',
    'elsewhere',
    'h/linked/f.json',
    './h/notes.txt',
    'h/deep/manifest.json',
  ];
  expect(await findNames(...paths)).toEqual(['elsewhere/f.json', 'h/a [1] é.JSON', 'h/notes.txt']);
  const file = path.join(directory, 'h/b.json');
  expect(await findHistories([file], path.join(directory, 'elsewhere'))).toEqual([{ name: '../h/b.json', file }]);
});

test('globs match files and directories', async () => {
  expect(await findNames('h/b*', 'else*')).toEqual(['elsewhere/f.json', 'h/b.json']);
  expect(await findNames(`${directory}/h/**/*.gz`)).toEqual(['h/deep/c.json.gz']);
});

test('a path or a glob that matches nothing is an error, even beside one that does not', async () => {
  await expect(findNames('h', 'typo')).rejects.toThrow('typo does not exist.');
  await expect(findNames('h', 'h/*.jsno')).rejects.toThrow('No file matches h/*.jsno.');
});
