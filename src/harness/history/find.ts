import { createReadStream, type Dirent, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import type { HistorySource } from '../../core/history/history.js';
import { compareText } from '../../core/text.js';
import { isHistoryFileCandidate, MANIFEST_FILE_NAME } from './history-file-filter.js';
import { MAX_FILE_BYTES } from './limits.js';

/** Resolves files, directories, globs and `-` (stdin) to sources: sorted by name, each file once. */
export async function findHistories(paths: readonly string[], cwd: string): Promise<HistorySource[]> {
  const sources = new Map<string, HistorySource>();
  const visitedDirectories = new Set<string>();
  const getRelativeName = (file: string) => path.relative(cwd, file).split(path.sep).join('/');

  // `realPath` has no symbolic links: it detects a file that was found twice, and ends a cycle of links.
  const addFile = (file: string, realPath: string): void => {
    if (!sources.has(realPath)) sources.set(realPath, { name: getRelativeName(file), file });
  };
  const addDirectory = (directory: string, realPath: string): void => {
    if (visitedDirectories.has(realPath)) return;
    visitedDirectories.add(realPath);
    for (const entry of readdirSync(directory, { withFileTypes: true })) {
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      const file = path.join(directory, entry.name);
      if (entry.isSymbolicLink()) addMatch(file);
      else addEntry(file, path.join(realPath, entry.name), entry);
    }
  };
  const addEntry = (file: string, realPath: string, kind: Dirent | Stats | undefined): void => {
    if (kind?.isDirectory()) addDirectory(file, realPath);
    // A dangling link is kept, and reported when it is read. Reading a pipe or a socket would block.
    else if (kind?.isFile() !== false && isHistoryFileCandidate(file)) addFile(file, realPath);
  };
  const addMatch = (file: string): void => {
    const stats = tryStat(file);
    addEntry(file, stats ? realpathSync.native(file) : file, stats);
  };

  for (const inputPath of new Set(paths)) {
    if (inputPath === '-') {
      sources.set(inputPath, { name: 'stdin', bytes: await readStream(process.stdin) });
      continue;
    }
    const file = path.resolve(cwd, inputPath);
    const stats = tryStat(file);
    if (!stats) for (const match of await expandGlob(inputPath, cwd)) addMatch(match);
    else if (stats.isDirectory()) addDirectory(file, realpathSync.native(file));
    // A pipe, as from `<(temporal workflow show …)`, can be read only once, and only by this process.
    else if (!stats.isFile()) sources.set(file, { name: inputPath, bytes: await readStream(createReadStream(file)) });
    // The shell expands `histories/*.json` to the manifest too.
    else if (path.basename(file) !== MANIFEST_FILE_NAME) addFile(file, realpathSync.native(file));
  }
  return [...sources.values()].sort((a, b) => compareText(a.name, b.name));
}

function tryStat(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') throw error;
    return undefined;
  }
}

async function expandGlob(inputPath: string, cwd: string): Promise<string[]> {
  const { glob, isDynamicPattern } = await import('tinyglobby');
  const pattern = inputPath.replaceAll(path.sep, '/');
  const isPattern = isDynamicPattern(pattern);
  const ignore = pattern.includes('node_modules') ? [] : ['**/node_modules/**'];
  const matches = isPattern ? await glob(pattern, { cwd, absolute: true, onlyFiles: false, ignore }) : [];
  if (matches.length > 0) return matches.map((match) => path.resolve(match)).sort();
  throw new ReplayCheckError(
    'history-not-found',
    isPattern ? `No file matches ${inputPath}.` : `${inputPath} does not exist.`,
    {
      next: 'Pass a history file, a directory, a quoted glob, or - for stdin.',
    },
  );
}

/** Stops reading just past the size limit, which the reader then reports. */
async function readStream(stream: AsyncIterable<Buffer>): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_FILE_BYTES) break;
  }
  return Buffer.concat(chunks);
}
