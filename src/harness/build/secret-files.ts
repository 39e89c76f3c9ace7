import fs from 'node:fs';
import path from 'node:path';
import { isFile, rebasePath } from '../paths.js';
import type { BuildSource } from './build-source.js';
import { createLink, isNodeModules, walkTree } from './file-tree.js';

const REGISTRY_CONFIG_PATTERN = /^(\.npmrc|\.yarnrc(\.yml)?|\.?bunfig\.toml)$/;
const ENV_FILE_PATTERN = /^\.env(rc|[.-].*)?$|\.env$/;

/**
 * Removes the files that often hold credentials from a finished copy. Scripts need real files, since they could write
 * through a link. Later, worker options may still read a .env file, so a directory's becomes a link to the original.
 */
export async function removeSecretFiles(tree: string, source: BuildSource): Promise<void> {
  for (const { path: file, kind } of await walkTree(tree, isNodeModules)) {
    if (kind !== 'file') continue;
    const name = path.basename(file);
    if (REGISTRY_CONFIG_PATTERN.test(name)) fs.rmSync(file);
    // A revision's is committed, and one that a script has changed is part of the build.
    if (!ENV_FILE_PATTERN.test(name) || source.revision) continue;
    const original = rebasePath(file, tree, source.top);
    if (!isFile(original) || !fs.readFileSync(original).equals(fs.readFileSync(file))) continue;
    fs.rmSync(file);
    createLink(original, file);
  }
}
