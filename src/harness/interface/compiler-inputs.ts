import { hash } from 'node:crypto';
import fs from 'node:fs';
import { resolve } from 'node:path';
import { type FileSystemCallbacks, serverFS } from 'typescript/fs';

export const DECLARATION_FILE_PATTERN = /\.d\.[cm]?ts$/;

/** Every kind of file system access by the compiler, as a function whose result changes when the access's would. */
const PROBES = {
  content: (file: string) => hash('sha1', fs.readFileSync(file)),
  type: (file: string) => {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    return stats ? (stats.isDirectory() ? 'directory' : 'file') : 'none';
  },
  realpath: (file: string) => fs.realpathSync.native(file),
  // Directories are listed only to find ambient declarations, so a new report or source file changes nothing.
  entries: (directory: string) =>
    fs
      .readdirSync(directory, { withFileTypes: true })
      .filter((entry) => !entry.isFile() || DECLARATION_FILE_PATTERN.test(entry.name))
      .map(({ name }) => name)
      .sort()
      .join('/'),
};

export type CompilerInput = readonly [probe: keyof typeof PROBES, path: string, result: string];

function runProbe(probe: keyof typeof PROBES, path: string): string {
  try {
    return PROBES[probe](path);
  } catch (error) {
    return String((error as NodeJS.ErrnoException).code);
  }
}

export function areInputsUnchanged(inputs: readonly CompilerInput[]): boolean {
  return inputs.every(([probe, path, result]) => runProbe(probe, path) === result);
}

/** File system callbacks that record each path that the compiler reads or looks for, and leave the access to it. */
export function createInputRecorder(sourceOverrides: Readonly<Record<string, string>> = {}) {
  const inputs = new Map<string, CompilerInput>();
  const recordInput = (probe: keyof typeof PROBES, path: string): string =>
    inputs.getOrInsertComputed(`${probe} ${path}`, () => [probe, path, runProbe(probe, path)])[2];
  const createCallback =
    (probe: keyof typeof PROBES) =>
    (path: string): typeof serverFS.useOS => {
      recordInput(probe, path);
      return serverFS.useOS;
    };
  const fileExists = (path: string): boolean => recordInput('type', path) === 'file';
  const callbacks: FileSystemCallbacks = {
    fileExists,
    directoryExists: (path) => recordInput('type', path) === 'directory',
    stat: createCallback('type'),
    readFile: (path) => sourceOverrides[resolve(path)] ?? createCallback('content')(path),
    realpath: createCallback('realpath'),
    getAccessibleEntries: createCallback('entries'),
    writeFile: serverFS.noop,
    removeFile: serverFS.noop,
  };
  return { callbacks, fileExists, listInputs: (): CompilerInput[] => [...inputs.values()] };
}
