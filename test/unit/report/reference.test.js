// docs/reference.md must list everything that the source defines, and nothing that it no longer does.
import fs from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../../src/cli/commands.js';
import { configSchema } from '../../../src/core/config/config.js';

const ROOT = path.resolve(import.meta.dirname, '../../..');
const readFile = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
const listMatches = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match[1]))].sort();
const sections = readFile('docs/reference.md').split(/^## /m);
const getSection = (title) => sections.find((section) => section.startsWith(`${title}\n`));
const source = fs.globSync('src/**/*.ts', { cwd: ROOT }).map(readFile).join('\n');

/** Codes that the source computes, or passes to a helper of its own. Each has the text that shows it is still in use. */
const INDIRECT_CODES = {
  'build-problem': 'code: kind',
  'missing-codec': 'code: kind',
  'worker-missing': ": 'worker-missing'",
  'scenario-stuck': 'code: `scenario-$',
  'scenario-unfinished': 'code: `scenario-$',
};

test('every error code is documented', () => {
  const literalCodes = listMatches(
    source,
    /(?:ReplayCheckError\(|createError\(|\bcode:|_CODE =)\s*'([a-z]+(?:-[a-z]+)*)'/g,
  );
  const indirectCodes = Object.keys(INDIRECT_CODES).filter((code) => source.includes(INDIRECT_CODES[code]));
  const documentedCodes = listMatches(getSection('Error codes'), /^\| `([a-z-]+)`/gm);
  expect(documentedCodes).toEqual([...new Set([...literalCodes, ...indirectCodes])].sort());
});

test('every command and flag is documented', () => {
  const commands = COMMANDS.map(({ name, declare }) => {
    const command = new Command(name);
    declare(command);
    return command;
  });
  const flags = commands.flatMap(({ options }) => options.filter(({ hidden }) => !hidden).map(({ long }) => long));
  expect(listMatches(getSection('Flags'), /`(--[a-z-]+)/g)).toEqual([...new Set(flags)].sort());
  expect(listMatches(getSection('Commands'), /(?:^\| |`, )`\[?([a-z]+)/gm)).toEqual(
    COMMANDS.map(({ name }) => name).sort(),
  );
});

test('every top-level config key is documented', () => {
  const documentedKeys = listMatches(getSection('The config'), /`(\w+)`/g);
  expect(Object.keys(configSchema.shape).filter((key) => key !== '$schema' && !documentedKeys.includes(key))).toEqual(
    [],
  );
});

test('every environment variable of replay-check is documented', () => {
  const pattern = /\b(REPLAY_CHECK_[A-Z_]+)/g;
  expect(listMatches(getSection('Environment variables'), pattern)).toEqual(listMatches(source, pattern));
});
