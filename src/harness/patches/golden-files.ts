import path from 'node:path';
import { glob } from 'tinyglobby';
import { resolveGoldenRoot } from '../golden/golden-history-store.js';
import { addManifestMetadata } from '../golden/manifest-metadata.js';
import type { Project } from '../project/project.js';

/** The files that `retire` can delete: those that a manifest in the project's directory of golden histories lists. */
export async function listGoldenFiles(project: Project): Promise<Set<string>> {
  let cwd: string;
  try {
    cwd = resolveGoldenRoot(project);
  } catch {
    return new Set();
  }
  const files = await glob('**/*.json', { cwd, absolute: true, ignore: '**/node_modules' });
  const sources = files.sort().map((file) => ({ name: path.relative(project.root, file), file: path.resolve(file) }));
  // A manifest gives each of its goldens a namespace.
  return new Set(
    (await addManifestMetadata(sources)).flatMap((source) => ('file' in source && source.namespace ? source.file : [])),
  );
}
