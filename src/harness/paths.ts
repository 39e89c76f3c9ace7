import fs from 'node:fs';
import path from 'node:path';

/** Whether `file` is `directory` or is under it. */
export function containsPath(directory: string, file: string): boolean {
  const relative = path.relative(directory, file);
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}

/** `directory` and its ancestors, nearest first, up to and including `top`. */
export function listAncestors(directory: string, top?: string): string[] {
  const parent = path.dirname(directory);
  return directory === top || parent === directory ? [directory] : [directory, ...listAncestors(parent, top)];
}

/** The path of `file` in a copy of the directory `from` at `to`. */
export function rebasePath(file: string, from: string, to: string): string {
  return path.join(to, path.relative(from, file));
}

/** A relative path with forward slashes, as in configs and imports. */
export function toRelativePath(directory: string, file: string): string {
  return path.relative(directory, file).replaceAll(path.sep, '/');
}

export function isInNodeModules(file: string): boolean {
  return /(^|[\\/])node_modules([\\/]|$)/.test(file);
}

/** Whether `file` is a regular file or a link to one. */
export function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}
