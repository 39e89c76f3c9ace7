import fs from 'node:fs';
import path from 'node:path';

/** The text of every file under `directory`, by relative path. */
export function readFiles(directory) {
  const names = fs.existsSync(directory) ? fs.readdirSync(directory, { recursive: true }).sort() : [];
  return Object.fromEntries(
    names
      .filter((name) => fs.statSync(path.join(directory, name)).isFile())
      .map((name) => [name, fs.readFileSync(path.join(directory, name), 'utf8')]),
  );
}

/** A golden's file name without its path hash and extension. */
export const getBaseName = (file) => file.replace(/\.[0-9a-f]{6}(-\d+)?\.json$/, '');

export const readManifest = (...segments) =>
  JSON.parse(fs.readFileSync(path.join(...segments, 'manifest.json'), 'utf8'));

export function replaceInFile(directory, name, search, replacement) {
  const file = path.join(directory, name);
  const text = fs.readFileSync(file, 'utf8');
  if (!text.includes(search)) throw new Error(`${name} does not contain ${search}`);
  fs.writeFileSync(file, text.replace(search, replacement));
}

export const toScenarioFlags = (...scenarios) => scenarios.flatMap((name) => ['--scenario', name]);
