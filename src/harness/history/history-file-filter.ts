import { closeSync, openSync, readSync } from 'node:fs';
import path from 'node:path';

/** The tool's own index of a directory of histories. */
export const MANIFEST_FILE_NAME = 'manifest.json';

/** Archives can't be read, but may contain histories, so they are reported rather than skipped. */
const HISTORY_EXTENSION = /\.(json|jsonl|ndjson|bin|binpb|pb|gz|zip|tar|tgz|zst|xz|bz2|7z)$/i;
const EXCLUDED_FILE_NAME = /^(package|package-lock|tsconfig)\.json$|(\.bak|\.orig|~)$/i;

/**
 * Whether a file found in a directory or by a glob should be checked. A skipped history looks like one that
 * passed, so a file with another extension, or none, is classified by its first bytes.
 */
export function isHistoryFileCandidate(file: string): boolean {
  const name = path.basename(file);
  if (name === MANIFEST_FILE_NAME || EXCLUDED_FILE_NAME.test(name)) return false;
  if (HISTORY_EXTENSION.test(name)) return true;
  let header: string;
  try {
    header = readFileHeader(file);
  } catch {
    // Reading it will report the cause.
    return true;
  }
  const isJson = /^\W{0,3}\s*[[{].*"(events|history|items|event_?id)"\s*:/is.test(header.replaceAll('\0', ''));
  return isJson || (header.startsWith('\n') && header.includes('\b')) || header.startsWith('\x1f\x8b');
}

function readFileHeader(file: string): string {
  const bytes = Buffer.allocUnsafe(4096);
  const descriptor = openSync(file, 'r');
  try {
    return bytes.toString('latin1', 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
